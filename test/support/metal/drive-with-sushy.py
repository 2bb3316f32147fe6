"""Boots a server once from an image with OpenStack's sushy, and prints what it read on the way.

Usage: drive-with-sushy.py URL CA_FILE IMAGE_URL, with BMC_USER and BMC_PASSWORD set.
"""

import json
import os
import sys

import sushy
from sushy.resources.manager.virtual_media import VirtualMediaCollection

url, ca_file, image = sys.argv[1:]
auth = sushy.auth.SessionAuth(os.environ["BMC_USER"], os.environ["BMC_PASSWORD"])
service = sushy.Sushy(url, verify=ca_file, auth=auth)
system = service.get_system()
# This release looks for media only under a manager.
if "VirtualMedia" in system.json:
    slots = VirtualMediaCollection(system._conn, system.json["VirtualMedia"]["@odata.id"])
else:
    slots = system.managers[0].virtual_media
(drive,) = [slot for slot in slots.get_members() if sushy.VirtualMediaType.CD in slot.media_types]
seen = {
    "macs": [port.mac_address.lower() for port in system.ethernet_interfaces.get_members()],
    "disks": [[disk.serial_number, disk.capacity_bytes] for disk in system.storage.get_members()[0].drives],
}


def look(moment):
    system.refresh()
    drive.refresh()
    seen[moment] = [system.power_state.value, system.boot.enabled.value, drive.image]


look("before")
drive.insert_media(image)
system.set_system_boot_options(sushy.BootSource.CD, enabled=sushy.BootSourceOverrideEnabled.ONCE)
look("prepared")
system.reset_system(sushy.ResetType.ON)
look("started")
drive.eject_media()
system.reset_system(sushy.ResetType.FORCE_OFF)
look("after")
auth.close()
print(json.dumps(seen))
