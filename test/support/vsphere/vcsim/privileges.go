package main

import (
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/types"
)

type need struct {
	Privilege string `json:"privilege"`
	Path      string `json:"path"`
	on        ref
}

type permission struct {
	Privileges []string
	Propagate  bool
}

// By inventory path. While it is nil, the user is an administrator.
var permissions map[string]permission

func needOn(on ref, privilege string) need { return need{privilege, pathOf(on), on} }

// The nearest permission decides. A VM inherits from its resource pool as well as from its folder.
func isGranted(on ref, privilege string) bool {
	if permissions == nil {
		return true
	}
	_, hasOwn := permissions[pathOf(on)]
	if vm, isVM := simulator.Map.Get(on).(*simulator.VirtualMachine); isVM && !hasOwn && vm.ResourcePool != nil {
		return isGrantedFrom(&on, false, privilege) || isGrantedFrom(vm.ResourcePool, true, privilege)
	}
	return isGrantedFrom(&on, false, privilege)
}

func isGrantedFrom(at *ref, isInherited bool, privilege string) bool {
	for ; at != nil; at, isInherited = entityOf(*at).Parent, true {
		if given, isThere := permissions[pathOf(*at)]; isThere && (given.Propagate || !isInherited) {
			return contains(given.Privileges, privilege) || contains([]string{"System.Anonymous", "System.View", "System.Read"}, privilege)
		}
	}
	return false
}

func contains(all []string, wanted string) bool {
	return len(filter(all, func(one string) bool { return one == wanted })) > 0
}

func firstUnmet(needs []need) *need {
	for _, one := range needs {
		if !isGranted(one.on, one.Privilege) {
			return &one
		}
	}
	return nil
}

// None for a call that only reads.
func needsOf(method *simulator.Method) []need {
	this := method.This
	switch request := method.Body.(type) {
	case *types.CreateFolder:
		return []need{needOn(this, "Folder.Create")}
	case *types.Destroy_Task:
		privilege := map[string]string{"Folder": "Folder.Delete", "VirtualMachine": "VirtualMachine.Inventory.Delete"}[this.Type]
		return []need{needOn(this, privilege), needOn(*entityOf(this).Parent, privilege)}
	case *types.PowerOnVM_Task:
		return []need{needOn(this, "VirtualMachine.Interact.PowerOn")}
	case *types.PowerOffVM_Task, *types.ShutdownGuest:
		return []need{needOn(this, "VirtualMachine.Interact.PowerOff")}
	case *types.ReconfigVM_Task:
		return append([]need{needOn(this, "System.Read")}, configNeeds(vmOf(this), this, vmOf(this).Datastore[0], request.Spec)...)
	case *types.CloneVM_Task:
		return cloneNeeds(vmOf(this), request)
	}
	return nil
}

func cloneNeeds(source *simulator.VirtualMachine, request *types.CloneVM_Task) []need {
	privilege := "VirtualMachine.Provisioning.Clone"
	if source.Config.Template {
		privilege = "VirtualMachine.Provisioning.DeployTemplate"
	}
	pool, datastore := placeOf(source, request.Spec.Location)
	needs := []need{
		needOn(source.Self, privilege),
		needOn(request.Folder, "VirtualMachine.Inventory.CreateFromExisting"),
		needOn(request.Folder, "VirtualMachine.Config.AddNewDisk"),
		needOn(datastore, "Datastore.AllocateSpace"),
	}
	if pool != nil {
		needs = append(needs, needOn(*pool, "Resource.AssignVMToPool"))
	}
	if request.Spec.PowerOn {
		needs = append(needs, needOn(request.Folder, "VirtualMachine.Interact.PowerOn"))
	}
	spec := configOf(request.Spec)
	for _, device := range source.Config.Hardware.Device {
		changes := filter(spec.DeviceChange, func(change types.BaseVirtualDeviceConfigSpec) bool {
			return change.GetVirtualDeviceConfigSpec().Device.GetVirtualDevice().Key == device.GetVirtualDevice().Key
		})
		if network := networkOf(source, device); network != nil && len(changes) == 0 {
			needs = append(needs, needOn(*network, "Network.Assign"))
		}
	}
	return append(needs, configNeeds(source, request.Folder, datastore, spec)...)
}

func configNeeds(vm *simulator.VirtualMachine, on, datastore ref, spec types.VirtualMachineConfigSpec) (needs []need) {
	add := func(isNeeded bool, name string) {
		if isNeeded {
			needs = append(needs, needOn(on, "VirtualMachine.Config."+name))
		}
	}
	add(spec.Name != "", "Rename")
	add(spec.Annotation != "", "Annotation")
	add(spec.NumCPUs != 0 || spec.NumCoresPerSocket != 0, "CPUCount")
	add(spec.MemoryMB != 0, "Memory")
	add(len(spec.ExtraConfig) > 0, "AdvancedConfig")
	add(spec.InstanceUuid != "" || spec.Uuid != "" || spec.GuestId != "" || spec.Flags != nil || spec.Tools != nil, "Settings")
	add(spec.BootOptions != nil || spec.Firmware != "", "Settings")
	add(spec.CpuAllocation != nil || spec.MemoryAllocation != nil, "Resource")
	add(spec.ManagedBy != nil, "ManagedBy")
	if spec.VAppConfigRemoved != nil || spec.VAppConfig != nil {
		needs = append(needs, needOn(on, "VApp.ApplicationConfig"))
	}
	for _, one := range spec.DeviceChange {
		change := one.GetVirtualDeviceConfigSpec()
		disk, isDisk := change.Device.(*types.VirtualDisk)
		old, _ := object.VirtualDeviceList(vm.Config.Hardware.Device).FindByKey(change.Device.GetVirtualDevice().Key).(*types.VirtualDisk)
		isNew := isDisk && change.FileOperation == "create"
		grows := isDisk && change.Operation == "edit" && old != nil && bytesOf(disk) > bytesOf(old)
		add(isNew, "AddNewDisk")
		add(isDisk && change.Operation == "add" && !isNew, "AddExistingDisk")
		add(isDisk && change.Operation == "remove", "RemoveDisk")
		add(grows, "DiskExtend")
		add(!isDisk && change.Operation != "edit", "AddRemoveDevice")
		add(change.Operation == "edit" && !grows, "EditDevice")
		if isNew || grows {
			needs = append(needs, needOn(datastore, "Datastore.AllocateSpace"))
		}
		if network := networkOf(vm, change.Device); network != nil && change.Operation != "remove" {
			needs = append(needs, needOn(*network, "Network.Assign"))
		}
	}
	return needs
}
