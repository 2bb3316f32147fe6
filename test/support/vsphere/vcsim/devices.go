package main

import (
	"fmt"
	"strings"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/simulator/esx"
	"github.com/vmware/govmomi/vim25/types"
	"github.com/vmware/govmomi/vim25/xml"
)

var cardsMade int

func giveMAC(card *types.VirtualEthernetCard) {
	cardsMade++
	card.AddressType, card.MacAddress = "assigned", fmt.Sprintf("00:50:56:ab:%02x:%02x", cardsMade>>8, cardsMade&255)
}

func bytesOf(disk *types.VirtualDisk) int64 {
	// vCenter goes by the size in bytes where there are both.
	return either(disk.CapacityInBytes, disk.CapacityInKB*1024)
}

func backingOf(disk *types.VirtualDisk) *types.VirtualDiskFlatVer2BackingInfo {
	backing, _ := disk.Backing.(*types.VirtualDiskFlatVer2BackingInfo)
	return backing
}

// Nil for what is no network card, or names no network of the VM's datacenter.
func networkOf(vm *simulator.VirtualMachine, device types.BaseVirtualDevice) *ref {
	for _, network := range datacenterOf(vm.Self).Network {
		group, isGroup := simulator.Map.Get(network).(*simulator.DistributedVirtualPortgroup)
		switch backing := device.GetVirtualDevice().Backing.(type) {
		case *types.VirtualEthernetCardNetworkBackingInfo:
			if network.Type == "Network" && entityOf(network).Name == backing.DeviceName {
				return &network
			}
		case *types.VirtualEthernetCardDistributedVirtualPortBackingInfo:
			if isGroup && group.Key == backing.Port.PortgroupKey {
				return &network
			}
		}
	}
	return nil
}

// The changes that give a new VM such devices, with disks and MAC addresses of its own.
func copiesOf(devices []types.BaseVirtualDevice) []types.BaseVirtualDeviceConfigSpec {
	var copies types.ArrayOfVirtualDevice
	decoder := xml.NewDecoder(strings.NewReader(encode(types.ArrayOfVirtualDevice{VirtualDevice: devices}, "devices")))
	decoder.TypeFunc = types.TypeFunc()
	must(0, decoder.Decode(&copies))
	own := filter(copies.VirtualDevice, func(device types.BaseVirtualDevice) bool {
		return object.VirtualDeviceList(esx.VirtualDevice).FindByKey(device.GetVirtualDevice().Key) == nil
	})
	for _, device := range own {
		switch device := device.(type) {
		case *types.VirtualDisk:
			backingOf(device).FileName = ""
		case types.BaseVirtualEthernetCard:
			giveMAC(device.GetVirtualEthernetCard())
		}
	}
	return must(object.VirtualDeviceList(own).ConfigSpec(types.VirtualDeviceConfigSpecOperationAdd))
}

// Refuses changes that vCenter would, before any is made, and fills in what vCenter would.
func prepareDevices(vm *simulator.VirtualMachine, changes []types.BaseVirtualDeviceConfigSpec) fault {
	devices := append(object.VirtualDeviceList{}, vm.Config.Hardware.Device...)
	for i, one := range changes {
		change := one.GetVirtualDeviceConfigSpec()
		device := change.Device.GetVirtualDevice()
		old := devices.FindByKey(device.Key)
		problem := ""
		if change.Operation == "add" {
			old = nil
		} else if old == nil || nameOf(old) != nameOf(change.Device) && change.Operation != "remove" {
			problem = "There is no such device."
		}
		devices = devices.Select(func(other types.BaseVirtualDevice) bool { return other != old })
		if change.Operation == "remove" && problem == "" {
			change.Device = old
			continue
		}
		if disk, isDisk := change.Device.(*types.VirtualDisk); isDisk && problem == "" {
			problem = prepareDisk(disk, old, change.FileOperation, devices)
		}
		if card, isCard := change.Device.(types.BaseVirtualEthernetCard); isCard && problem == "" {
			if networkOf(vm, change.Device) == nil {
				problem = "There is no such network."
			}
			prepareCard(card.GetVirtualEthernetCard(), old, devices)
		}
		if problem != "" {
			return &types.InvalidDeviceSpec{InvalidVmConfig: types.InvalidVmConfig{Property: problem}, DeviceIndex: int32(i)}
		}
		if device.DeviceInfo == nil {
			device.DeviceInfo = new(types.Description)
		}
		devices = append(devices, change.Device)
	}
	return nil
}

func prepareDisk(disk *types.VirtualDisk, old types.BaseVirtualDevice, operation types.VirtualDeviceConfigSpecFileOperation, others object.VirtualDeviceList) string {
	_, hasController := others.FindByKey(disk.ControllerKey).(types.BaseVirtualSCSIController)
	before, _ := old.(*types.VirtualDisk)
	if before != nil && disk.Backing == nil {
		disk.Backing = before.Backing
	}
	switch {
	case backingOf(disk) == nil || backingOf(disk).DiskMode == "":
		return "A disk needs a flat backing with a mode."
	case !hasController || disk.UnitNumber == nil || *disk.UnitNumber == 7 || *disk.UnitNumber > 15:
		return "A disk needs a SCSI controller, and a unit that is not the controller's own."
	case before != nil && backingOf(disk).FileName != backingOf(before).FileName:
		return "An edit must name the disk's file."
	case before != nil && bytesOf(disk) < bytesOf(before):
		return "A disk cannot shrink."
	case operation == "create" && bytesOf(disk) <= 0:
		return "A new disk needs a size."
	}
	for _, other := range others {
		if taken := other.GetVirtualDevice(); taken.ControllerKey == disk.ControllerKey && *taken.UnitNumber == *disk.UnitNumber {
			return "The unit is taken."
		}
	}
	if before == nil && disk.ControllerKey >= 1000 {
		disk.Key = 2000 + 16*(disk.ControllerKey-1000) + *disk.UnitNumber
	}
	disk.CapacityInBytes = bytesOf(disk)
	disk.CapacityInKB = disk.CapacityInBytes / 1024
	return ""
}

func prepareCard(card *types.VirtualEthernetCard, old types.BaseVirtualDevice, others object.VirtualDeviceList) {
	if before, isEdit := old.(types.BaseVirtualEthernetCard); isEdit {
		card.MacAddress = either(card.MacAddress, before.GetVirtualEthernetCard().MacAddress)
	} else {
		for card.Key = 4000; others.FindByKey(card.Key) != nil; card.Key++ {
		}
	}
	card.ControllerKey, card.UnitNumber = 100, types.NewInt32(7+card.Key-4000)
	if card.MacAddress == "" {
		giveMAC(card)
	}
}
