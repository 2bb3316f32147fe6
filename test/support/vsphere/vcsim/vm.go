package main

import (
	"strings"

	"github.com/google/uuid"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/types"
)

var (
	// These are in their folders already, but show no config.
	beingCloned  = map[ref]bool{}
	shuttingDown = map[ref]bool{}
	boots        = map[ref]int{}
)

func vmOf(one ref) *simulator.VirtualMachine {
	return simulator.Map.Get(one).(*simulator.VirtualMachine)
}

func isOn(vm *simulator.VirtualMachine) bool { return vm.Runtime.PowerState == "poweredOn" }

func wrongPower(vm *simulator.VirtualMachine, wanted types.VirtualMachinePowerState) fault {
	return &types.InvalidPowerState{RequestedState: wanted, ExistingState: vm.Runtime.PowerState}
}

func placeOf(source *simulator.VirtualMachine, place types.VirtualMachineRelocateSpec) (*ref, ref) {
	if place.Pool == nil {
		place.Pool = source.ResourcePool
	}
	if place.Datastore == nil {
		place.Datastore = &source.Datastore[0]
	}
	return place.Pool, *place.Datastore
}

func configOf(clone types.VirtualMachineCloneSpec) (spec types.VirtualMachineConfigSpec) {
	if clone.Config != nil {
		spec = *clone.Config
	}
	spec.DeviceChange = append(append([]types.BaseVirtualDeviceConfigSpec{}, clone.Location.DeviceChange...), spec.DeviceChange...)
	return spec
}

// Gives what is left to do at the task's end.
func beginClone(source *simulator.VirtualMachine, request *types.CloneVM_Task, late lateness) func() (types.AnyType, fault) {
	if late.faultName != "" {
		return nil
	}
	vm, cause := clone(source, request)
	if cause != nil {
		return func() (types.AnyType, fault) { return nil, cause }
	}
	beingCloned[vm.Self] = true
	return func() (types.AnyType, fault) {
		delete(beingCloned, vm.Self)
		if request.Spec.PowerOn {
			return vm.Self, power(vm, true)
		}
		return vm.Self, nil
	}
}

// govmomi's own clone drops most of the spec, takes any name, and shares its devices with the source.
func clone(source *simulator.VirtualMachine, request *types.CloneVM_Task) (*simulator.VirtualMachine, fault) {
	pool, datastore := placeOf(source, request.Spec.Location)
	if request.Spec.Template || request.Spec.Customization != nil || request.Spec.Snapshot != nil {
		return nil, &types.MethodNotFound{Receiver: source.Self, Method: "A clone to a template, from a snapshot or with customization"}
	}
	if pool == nil || pool.Type != "ResourcePool" || datacenterOf(*pool) != datacenterOf(request.Folder) {
		return nil, &types.InvalidArgument{InvalidProperty: "spec.pool"}
	}
	if datastore.Type != "Datastore" || datacenterOf(datastore) != datacenterOf(request.Folder) {
		return nil, &types.InvalidArgument{InvalidProperty: "spec.datastore"}
	}
	from := source.Config
	vm, cause := createVM(request.Folder, *pool, datastore, types.VirtualMachineConfigSpec{
		Name: request.Name, GuestId: from.GuestId, Annotation: from.Annotation, ExtraConfig: from.ExtraConfig,
		NumCPUs: from.Hardware.NumCPU, NumCoresPerSocket: from.Hardware.NumCoresPerSocket, MemoryMB: int64(from.Hardware.MemoryMB),
		DeviceChange: copiesOf(from.Hardware.Device),
	})
	if cause != nil {
		return nil, cause
	}
	vm.Config.VAppConfig = from.VAppConfig
	if cause := reconfigure(vm, configOf(request.Spec)); cause != nil {
		destroy(vm.Self)
		return nil, cause
	}
	return vm, nil
}

func checkName(folder ref, name string) fault {
	if name == "" || len([]rune(name)) > 80 || strings.Contains(name, "/") {
		return &types.InvalidName{Name: name}
	}
	for _, sibling := range simulator.Map.Get(folder).(*simulator.Folder).ChildEntity {
		if strings.EqualFold(entityOf(sibling).Name, name) {
			return &types.DuplicateName{Name: name, Object: sibling}
		}
	}
	return nil
}

func createFolder(parent ref, name string) (ref, fault) {
	if cause := checkName(parent, name); cause != nil {
		return ref{}, cause
	}
	return must(object.NewFolder(inner, parent).CreateFolder(ctx, name)).Reference(), nil
}

func createVM(folder, pool, datastore ref, spec types.VirtualMachineConfigSpec) (*simulator.VirtualMachine, fault) {
	if !contains(simulator.Map.Get(folder).(*simulator.Folder).ChildType, "VirtualMachine") {
		return nil, new(types.NotSupported)
	}
	if cause := checkName(folder, spec.Name); cause != nil {
		return nil, cause
	}
	if store := simulator.Map.Get(datastore).(*simulator.Datastore); store.Summary.FreeSpace < systemDiskBytes {
		return nil, &types.NoDiskSpace{Datastore: store.Name}
	}
	spec.Files = &types.VirtualMachineFileInfo{VmPathName: "[" + entityOf(datastore).Name + "]"}
	spec.Uuid, spec.InstanceUuid = uuid.New().String(), uuid.New().String()
	made, cause := outcome(object.NewFolder(inner, folder).CreateVM(ctx, spec, object.NewResourcePool(inner, pool), nil))
	if cause != nil {
		return nil, cause
	}
	vm := vmOf(made.(ref))
	vm.Config.ExtraConfig = merged(nil, spec.ExtraConfig)
	reportGuest(vm, nil)
	return vm, nil
}

// A later value takes an earlier one's place, and an empty one removes it.
func merged(options, changes []types.BaseOptionValue) []types.BaseOptionValue {
	for _, change := range changes {
		options = filter(options, func(one types.BaseOptionValue) bool {
			return !strings.EqualFold(one.GetOptionValue().Key, change.GetOptionValue().Key)
		})
		if value := change.GetOptionValue().Value; value != nil && value != "" {
			options = append(options, change)
		}
	}
	return options
}

func either[T comparable](value, otherwise T) T {
	if value == *new(T) {
		return otherwise
	}
	return value
}

func reconfigure(vm *simulator.VirtualMachine, spec types.VirtualMachineConfigSpec) fault {
	hardware := vm.Config.Hardware
	cpus, cores := either(spec.NumCPUs, hardware.NumCPU), either(spec.NumCoresPerSocket, hardware.NumCoresPerSocket)
	memory := either(spec.MemoryMB, int64(hardware.MemoryMB))
	switch {
	case vm.Config.Template:
		return new(types.NotSupported)
	case cpus < 1 || cores < 1 || cpus%cores != 0:
		return &types.InvalidArgument{InvalidProperty: "configSpec.numCoresPerSocket"}
	case memory < 4 || memory%4 != 0:
		return &types.InvalidArgument{InvalidProperty: "configSpec.memoryMB"}
	case isOn(vm) && (cpus != hardware.NumCPU || cores != hardware.NumCoresPerSocket):
		return new(types.CpuHotPlugNotSupported)
	case isOn(vm) && memory != int64(hardware.MemoryMB):
		return new(types.MemoryHotPlugNotSupported)
	}
	if _, err := uuid.Parse(either(spec.InstanceUuid, vm.Config.InstanceUuid)); err != nil {
		return &types.InvalidArgument{InvalidProperty: "configSpec.instanceUuid"}
	}
	if cause := prepareDevices(vm, spec.DeviceChange); cause != nil {
		return cause
	}
	options, guestCards := merged(vm.Config.ExtraConfig, spec.ExtraConfig), vm.Guest.Net
	spec.ExtraConfig = nil
	_, cause := outcome(object.NewVirtualMachine(inner, vm.Self).Reconfigure(ctx, spec))
	vm.Guest.Net = guestCards
	if cause != nil {
		return cause
	}
	vm.Config.ExtraConfig = options
	if spec.VAppConfigRemoved != nil && *spec.VAppConfigRemoved {
		vm.Config.VAppConfig = nil
	}
	return nil
}

func power(vm *simulator.VirtualMachine, on bool) (cause fault) {
	if on {
		_, cause = outcome(object.NewVirtualMachine(inner, vm.Self).PowerOn(ctx))
	} else {
		_, cause = outcome(object.NewVirtualMachine(inner, vm.Self).PowerOff(ctx))
	}
	if cause == nil {
		delete(shuttingDown, vm.Self)
		reportGuest(vm, nil)
	}
	if cause == nil && on {
		boots[vm.Self]++
	}
	return cause
}

// It only asks the guest, which turns the power off in its own time.
func shutDown(vm *simulator.VirtualMachine) fault {
	if !isOn(vm) {
		return wrongPower(vm, "poweredOn")
	}
	if vm.Guest.ToolsRunningStatus != "guestToolsRunning" {
		return new(types.ToolsUnavailable)
	}
	shuttingDown[vm.Self] = true
	return nil
}

// A folder takes all that is in it along, whoever made that.
func destroy(one ref) fault {
	switch doomed := simulator.Map.Get(one).(type) {
	case *simulator.Folder:
		for _, child := range append([]ref{}, doomed.ChildEntity...) {
			if cause := destroy(child); cause != nil {
				return cause
			}
		}
	case *simulator.VirtualMachine:
		if isOn(doomed) {
			return wrongPower(doomed, "poweredOff")
		}
	default:
		return new(types.NotSupported)
	}
	_, cause := outcome(object.NewCommon(inner, one).Destroy(ctx))
	if cause == nil {
		detachTags(one)
	}
	return cause
}
