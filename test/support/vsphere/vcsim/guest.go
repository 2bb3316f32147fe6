package main

import (
	"strings"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/types"
)

// What VMware Tools would see.
type guest struct {
	HostName string
	Links    []struct {
		Mac       string
		Addresses []struct {
			Address string
			Prefix  int32
		}
	}
}

// Nil stands for a guest whose Tools do not run.
func reportGuest(vm *simulator.VirtualMachine, seen *guest) {
	info := &types.GuestInfo{ToolsStatus: "toolsNotRunning", ToolsRunningStatus: "guestToolsNotRunning", GuestState: "notRunning"}
	if seen != nil {
		info = &types.GuestInfo{ToolsStatus: "toolsOk", ToolsRunningStatus: "guestToolsRunning", GuestState: "running", HostName: seen.HostName}
		for _, link := range seen.Links {
			card := types.GuestNicInfo{MacAddress: link.Mac, Connected: true, DeviceConfigId: -1, IpConfig: new(types.NetIpConfigInfo)}
			for _, device := range vm.Config.Hardware.Device {
				if own, isCard := device.(types.BaseVirtualEthernetCard); isCard && own.GetVirtualEthernetCard().MacAddress == link.Mac {
					card.DeviceConfigId, card.Network = device.GetVirtualDevice().Key, entityOf(*networkOf(vm, device)).Name
				}
			}
			for _, one := range link.Addresses {
				card.IpAddress = append(card.IpAddress, one.Address)
				address := types.NetIpConfigInfoIpAddress{IpAddress: one.Address, PrefixLength: one.Prefix, State: "preferred"}
				card.IpConfig.IpAddress = append(card.IpConfig.IpAddress, address)
				if info.IpAddress == "" && !strings.Contains(one.Address, ":") {
					info.IpAddress = one.Address
				}
			}
			info.Net = append(info.Net, card)
		}
	}
	vm.Guest = info
	vm.Summary.Guest = &types.VirtualMachineGuestSummary{
		ToolsStatus: info.ToolsStatus, ToolsRunningStatus: info.ToolsRunningStatus, HostName: info.HostName, IpAddress: info.IpAddress,
	}
}
