package main

import (
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"
)

const systemDiskBytes = 10 << 30

type record = map[string]any

// Two datacenters, each with two clusters, two datastores, a standard network and two distributed port groups.
func furnish(model *simulator.Model) {
	model.Datacenter, model.Cluster, model.ClusterHost, model.Pool, model.Datastore, model.Portgroup = 2, 2, 1, 1, 2, 2
	model.Host, model.Machine = 0, 0
	// The version whose WSDL govmomi's types are from.
	about := &model.ServiceContent.About
	about.Version, about.ApiVersion, about.FullName = "7.0.1", "7.0.1.0", "VMware vCenter Server 7.0.1 (simulated)"
	must(0, model.Create())
	service = model.Service
	inner = must(vim25.NewClient(ctx, service))
	for _, one := range simulator.Map.All("") {
		switch one := one.(type) {
		case *simulator.Datastore:
			one.Summary.Capacity, one.Summary.FreeSpace = 8<<40, 4<<40
		case *simulator.ClusterComputeResource:
			one.Network = append([]ref{}, datacenterOf(one.Self).Network...)
		case *mo.Network:
			one.Entity().Name = one.Name
		case *simulator.Folder:
			// A datastore is listed once for each of its hosts.
			seen := map[ref]int{}
			one.ChildEntity = filter(one.ChildEntity, func(child ref) bool { seen[child]++; return seen[child] == 1 })
		}
	}
}

// An empty one for what is not in the inventory.
func entityOf(one ref) *mo.ManagedEntity {
	if entity, isEntity := simulator.Map.Get(one).(mo.Entity); isEntity {
		return entity.Entity()
	}
	return new(mo.ManagedEntity)
}

func pathOf(one ref) string {
	if parent := entityOf(one).Parent; parent != nil {
		return path.Join(pathOf(*parent), entityOf(one).Name)
	} else if one.Type == "Folder" {
		return "/"
	}
	return ""
}

func find(inventoryPath string) ref {
	for _, one := range simulator.Map.All("") {
		if pathOf(one.Reference()) == inventoryPath {
			return one.Reference()
		}
	}
	panic("There is nothing at " + inventoryPath)
}

func datacenterOf(one ref) *simulator.Datacenter {
	for at := &one; at != nil; at = entityOf(*at).Parent {
		if datacenter, isOne := simulator.Map.Get(*at).(*simulator.Datacenter); isOne {
			return datacenter
		}
	}
	return nil
}

// As Ubuntu's OVA is: with one disk, one card and vApp options.
func addVM(inventoryPath string) *simulator.VirtualMachine {
	folder := find(path.Dir(inventoryPath))
	top := pathOf(datacenterOf(folder).Self)
	controller := must(object.VirtualDeviceList{}.CreateSCSIController("pvscsi"))
	*controller.GetVirtualDevice() = types.VirtualDevice{Key: 1000, ControllerKey: 100, UnitNumber: types.NewInt32(3)}
	disk := &types.VirtualDisk{CapacityInKB: systemDiskBytes >> 10, CapacityInBytes: systemDiskBytes}
	backing := &types.VirtualDiskFlatVer2BackingInfo{DiskMode: "persistent", ThinProvisioned: types.NewBool(true)}
	disk.VirtualDevice = types.VirtualDevice{Key: 2000, ControllerKey: 1000, UnitNumber: types.NewInt32(0), Backing: backing}
	network := new(types.VirtualEthernetCardNetworkBackingInfo)
	network.DeviceName = "VM Network"
	card := must(object.VirtualDeviceList{}.CreateEthernetCard("vmxnet3", network))
	prepareCard(card.(types.BaseVirtualEthernetCard).GetVirtualEthernetCard(), nil, nil)
	vm, cause := createVM(folder, find(top+"/host"+top+"_C0/Resources"), find(top+"/datastore/LocalDS_0"), types.VirtualMachineConfigSpec{
		Name: path.Base(inventoryPath), GuestId: "ubuntu64Guest", NumCPUs: 2, MemoryMB: 1024,
		DeviceChange: copiesOf([]types.BaseVirtualDevice{controller, disk, card}),
	})
	succeed(cause)
	vm.Config.VAppConfig = &types.VmConfigInfo{OvfEnvironmentTransport: []string{"iso"}}
	return vm
}

func describeVM(vm *simulator.VirtualMachine) record {
	config := vm.Config
	options, disks, cards := record{}, []record{}, []record{}
	for _, option := range config.ExtraConfig {
		options[option.GetOptionValue().Key] = option.GetOptionValue().Value
	}
	for _, device := range config.Hardware.Device {
		switch own := device.(type) {
		case *types.VirtualDisk:
			backing := backingOf(own)
			disks = append(disks, record{"key": own.Key, "gigabytes": float64(bytesOf(own)) / (1 << 30), "file": backing.FileName, "isThin": backing.ThinProvisioned})
		case types.BaseVirtualEthernetCard:
			card := own.GetVirtualEthernetCard()
			network := entityOf(*networkOf(vm, device)).Name
			cards = append(cards, record{"key": card.Key, "type": nameOf(own), "mac": card.MacAddress, "network": network, "isConnected": card.Connectable.StartConnected})
		}
	}
	described := record{
		"uuid": config.Uuid, "instanceUuid": config.InstanceUuid, "annotation": config.Annotation, "isTemplate": config.Template,
		"cpus": config.Hardware.NumCPU, "coresPerSocket": config.Hardware.NumCoresPerSocket, "memoryMB": config.Hardware.MemoryMB,
		"extraConfig": options, "disks": disks, "cards": cards, "hasVApp": config.VAppConfig != nil, "datastore": pathOf(vm.Datastore[0]),
		"isOn": isOn(vm), "boots": boots[vm.Self], "isShuttingDown": shuttingDown[vm.Self], "hasTools": vm.Guest.GuestState == "running",
	}
	if vm.ResourcePool != nil {
		described["pool"] = pathOf(*vm.ResourcePool)
	}
	return described
}

func disksOn(store *simulator.Datastore) (files []string) {
	root := store.Info.GetDatastoreInfo().Url
	must(0, filepath.WalkDir(root, func(file string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(file, ".vmdk") && !strings.HasSuffix(file, "-flat.vmdk") {
			files = append(files, pathOf(store.Self)+strings.TrimPrefix(file, root))
		}
		return err
	}))
	return files
}

func describe() record {
	entities, files := []record{}, []string{}
	for _, one := range simulator.Map.All("") {
		described, self := record{}, one.Reference()
		switch one := one.(type) {
		case *simulator.VirtualMachine:
			described = describeVM(one)
		case *simulator.Datastore:
			files = append(files, disksOn(one)...)
		}
		described["type"], described["id"], described["path"], described["name"] = self.Type, self.Value, pathOf(self), one.Entity().Name
		described["tags"] = tagNamesOn(self)
		entities = append(entities, described)
	}
	return record{
		"entities": entities, "diskFiles": files, "categories": categories, "tags": allTags,
		"sessions": len(sessions) + len(restSessions), "runningTasks": unfinished,
	}
}
