#!/bin/sh
# The installer's first process: it finds the hardware, brings up the network, has the disk written, and reboots.
# shellcheck shell=busybox
export PATH=/usr/sbin:/usr/bin
# The shell finds its applets through /proc.
/usr/bin/busybox mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mount -t tmpfs -o size=90% tmpfs /tmp

# The kernel's log reaches the screen and the serial line alike.
echo on >/proc/sys/kernel/printk_devkmsg
say() { echo "<2>slipway: $*" >/dev/kmsg; }
argument() { tr ' ' '\n' </proc/cmdline | sed -n "s/^slipway\.$1=//p"; }
url=$(argument url) mac=$(argument mac) static=$(argument ip) gateway=$(argument gateway) vlan=$(argument vlan)

# Brings up a card, and sets `address`.
connect() {
  link=$1
  ip link set "$link" up
  if [ -n "$vlan" ]; then
    ip link add link "$link" name "$link.$vlan" type vlan id "$vlan" 2>/dev/null
    link=$link.$vlan
    ip link set "$link" up
  fi
  if [ -n "$static" ]; then
    ip address add "$static" dev "$link"
    [ -z "$gateway" ] || ip route add default via "$gateway" dev "$link"
  else
    # A switch may take most of a minute before it forwards.
    udhcpc -i "$link" -f -q -n -t 20 -T 3 -s /usr/bin/installer-lease.sh >/dev/null 2>&1
  fi
  address=$(ip -4 address show dev "$link" | sed -n 's/^ *inet \([0-9.]*\).*/\1/p' | head -n 1)
  [ -n "$address" ]
}

# This may be the wrong machine, so it only tries to tell slipway, through any card.
report_cards() {
  reason="it has no network card with the address $mac, only $(cat /sys/class/net/eth*/address | tr '\n' ' ' | sed 's/ $//')"
  say "$reason"
  for card in /sys/class/net/eth*; do
    connect "${card##*/}" && wget -q -T 60 -O /dev/null --post-data "stage=failed
reason=$reason" "$url/report" && return
    ip address flush dev "$link"
  done
}

# A firmware that prefers the installer's medium or the network would otherwise start the installer again.
boot_from_disk() {
  for drive in /dev/sr*; do
    udevadm info -q property -n "$drive" 2>/dev/null | grep -qx ID_FS_LABEL=SLIPWAY && timeout 20 eject "$drive"
  done
  entry=$(efibootmgr 2>/dev/null | sed -n 's/^Boot\([0-9A-F]\{4\}\)\* slipway\s.*/\1/p' | head -n 1)
  [ -z "$entry" ] || efibootmgr -q --bootnext "$entry"
  say "booting from the disk"
  sync
  reboot -f
}

say "looking for disks and network cards"
systemd-udevd --daemon --resolve-names=never 2>/dev/null
udevadm trigger --action=add
udevadm settle
# udev does not wait for what a controller finds in its own time.
sleep 5
udevadm settle
if [ -d /sys/firmware/efi ]; then
  /usr/sbin/modprobe efivarfs
  mount -t efivarfs efivarfs /sys/firmware/efi/efivars
fi

card=$(grep -lx "$mac" /sys/class/net/*/address | cut -d/ -f5 | head -n 1)
if [ -z "$card" ]; then
  report_cards
else
  until connect "$card"; do
    say "no DHCP server has answered $mac yet"
    sleep 5
  done
  say "$mac has the address $address"
  { installer-disk.sh "$url" "$address" 2>&1 || touch /run/failed; } | while read -r line; do say "$line"; done
fi
[ -e /run/failed ] || boot_from_disk
# The message stays on the screen.
while true; do sleep 3600; done
