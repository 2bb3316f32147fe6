package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/types"
)

// The arguments of everything that an administrator or a guest can do.
type order struct {
	Path, Name       string
	IsOn, IsTemplate bool
	Cpus             int32
	MemoryMB, Bytes  int64
	ExtraConfig      map[string]string
	Permissions      map[string]permission
	// A guest's word counts only for the VM and the boot that it is from.
	ID    string
	Boots int
	Guest *guest
}

func succeed(cause fault) {
	if cause != nil {
		panic(messageOf(cause))
	}
}

func serveByHand(r *http.Request, body []byte, told *report) (given *answer) {
	given = httptest.NewRecorder()
	defer func() {
		if problem := recover(); problem != nil {
			http.Error(given, fmt.Sprint(problem), 400)
		}
	}()
	var wanted order
	must(0, json.Unmarshal(body, &wanted))
	if verb := path.Base(r.URL.Path); verb != "state" {
		told.IsWrite = true
		obey(verb, wanted)
	}
	must(0, json.NewEncoder(given).Encode(describe()))
	return given
}

func obey(verb string, wanted order) {
	spec := types.VirtualMachineConfigSpec{Name: wanted.Name, NumCPUs: wanted.Cpus, MemoryMB: wanted.MemoryMB}
	for key, value := range wanted.ExtraConfig {
		spec.ExtraConfig = append(spec.ExtraConfig, &types.OptionValue{Key: key, Value: value})
	}
	switch verb {
	case "grant":
		permissions = wanted.Permissions
	case "expireSessions":
		sessions, restSessions = map[string]bool{}, map[string]bool{}
	case "addFolder":
		_, cause := createFolder(find(path.Dir(wanted.Path)), path.Base(wanted.Path))
		succeed(cause)
	case "addVm":
		vm := addVM(wanted.Path)
		succeed(reconfigure(vm, spec))
		if wanted.IsTemplate {
			must(0, object.NewVirtualMachine(inner, vm.Self).MarkAsTemplate(ctx))
		} else if wanted.IsOn {
			succeed(power(vm, true))
		}
	case "reconfigure":
		succeed(reconfigure(vmOf(find(wanted.Path)), spec))
	case "power":
		succeed(power(vmOf(find(wanted.Path)), wanted.IsOn))
	case "destroy":
		one := find(wanted.Path)
		if one.Type == "VirtualMachine" && isOn(vmOf(one)) {
			succeed(power(vmOf(one), false))
		}
		succeed(destroy(one))
	case "move":
		_, cause := outcome(object.NewFolder(inner, find(wanted.Name)).MoveInto(ctx, []ref{find(wanted.Path)}))
		succeed(cause)
	case "attachVolume":
		attachVolume(vmOf(find(wanted.Path)), wanted.Name)
	case "setFreeSpace":
		simulator.Map.Get(find(wanted.Path)).(*simulator.Datastore).Summary.FreeSpace = wanted.Bytes
	case "reportGuest", "endGuest":
		vm, isThere := simulator.Map.Get(ref{Type: "VirtualMachine", Value: wanted.ID}).(*simulator.VirtualMachine)
		if !isThere || !isOn(vm) || boots[vm.Self] != wanted.Boots {
			return
		} else if verb == "endGuest" {
			succeed(power(vm, false))
		} else {
			reportGuest(vm, wanted.Guest)
		}
	default:
		panic("Nobody can " + verb)
	}
}

// A first class disk, as the CSI driver attaches them.
func attachVolume(vm *simulator.VirtualMachine, name string) {
	store := simulator.Map.Get(vm.Datastore[0]).(*simulator.Datastore)
	must(0, os.MkdirAll(path.Join(store.Info.GetDatastoreInfo().Url, "fcd"), 0o700))
	devices := object.VirtualDeviceList(vm.Config.Hardware.Device)
	disk := devices.CreateDisk(must(devices.FindSCSIController("")), store.Self, fmt.Sprintf("[%s] fcd/%s.vmdk", store.Name, name))
	disk.CapacityInKB, disk.VDiskId = 1<<20, &types.ID{Id: name}
	changes := must(object.VirtualDeviceList{disk}.ConfigSpec(types.VirtualDeviceConfigSpecOperationAdd))
	succeed(reconfigure(vm, types.VirtualMachineConfigSpec{DeviceChange: changes}))
}
