import type { Task } from '../../../base/events.ts';
import type { FailureDomain, VspherePlacement } from '../../../spec/vsphere.ts';
import type { MachineKind } from '../../cloud/graph/description.ts';
import type { Found } from '../../cloud/graph/kind.ts';
import { SharedWork } from '../../cloud/graph/shared-work.ts';
import { faultOf } from '../api/faults.ts';
import { tagging } from '../api/tags.ts';
import { awaitClones, carryOut } from '../api/tasks.ts';
import { type VCenter, type VCenters, type VsphereCall, vCenterAt } from '../api/vcenter.ts';
import type { Data } from '../api/xml.ts';
import { fromMachine, fromTemplate } from '../checks.ts';
import { cardChanges, diskChanges, diskLocators } from '../devices.ts';
import { bootData } from '../guest.ts';
import { pathsOf } from '../paths.ts';
import { findPlace, lacking, type Place } from '../places.ts';
import { on } from '../policy.ts';
import { instanceUuid, isOn, marks, type Stage, settingOf, settings, type Vm } from '../vm.ts';
import type { FolderKind } from './folder.ts';
import { Handle } from './handle.ts';
import type { Inventory, MachineState } from './inventory.ts';
import { type ClusterTag, type InVCenter, inEach, type Naming } from './tags.ts';

export interface MachineBody extends InVCenter, VspherePlacement {
  /** Among the cluster's machines in its failure domain. */
  turn: number;
  /** Absent in a plan. */
  userData: string | undefined;
}

export type Machines = MachineKind<VCenters, MachineBody, MachineState>;

/** The CSI driver knows a volume's disk by the UUID that this lets the system see. */
const diskUuids = 'disk.EnableUUID';
const onMachines = (...privileges: string[]): string[] => on(['vm-folder', 'folder'], ...privileges);
const config = (...names: string[]): string[] => onMachines(...names.map((name) => `VirtualMachine.Config.${name}`));

const actions = {
  read: [],
  create: [
    ...on('template', fromTemplate, fromMachine),
    ...on('resource-pool', 'Resource.AssignVMToPool'),
    ...on('datastore', 'Datastore.AllocateSpace'),
    ...on('network', 'Network.Assign'),
    ...onMachines('VirtualMachine.Inventory.CreateFromExisting', 'VApp.ApplicationConfig'),
    ...config('AddNewDisk', 'AddRemoveDevice', 'AdvancedConfig', 'Annotation', 'CPUCount', 'Memory', 'Settings'),
  ],
  update: [
    ...on('vcenter', tagging.attach),
    ...onMachines(
      tagging.attach,
      tagging.beAttachedTo,
      'VirtualMachine.Interact.PowerOn',
      'VirtualMachine.Interact.PowerOff',
    ),
    ...config('AddNewDisk', 'AdvancedConfig', 'DiskExtend', 'EditDevice'),
  ],
  delete: [
    ...onMachines('VirtualMachine.Interact.PowerOff', 'VirtualMachine.Inventory.Delete'),
    ...config('RemoveDisk'),
  ],
};

const stageOf = ({ vm }: { vm: Vm }): string | undefined => settingOf(vm, marks.stage);
const reaching = (stage: Stage): Record<string, string> => ({ [marks.stage]: stage });
const showsDiskUuids = ({ vm }: MachineState): boolean => settingOf(vm, diskUuids)?.toUpperCase() === 'TRUE';

/**
 * A clone stays off until it has its disks and then its boot data, which names its cards by the addresses that vCenter
 * gives them.
 */
export function machineKind(
  clusterId: string,
  tags: ClusterTag,
  folders: FolderKind,
  inventory: Inventory,
  nameOf: Naming,
): Machines {
  const finding = new SharedWork<Place>();
  /** Only what makes a machine asks, so a cluster outlives its template. */
  const placeOf = ({ soap, server }: VCenter, domain: FailureDomain, task: Task): Promise<Place> =>
    finding.run(domain.name, task, async () => {
      const place = await findPlace(soap, domain, pathsOf(domain, clusterId), task);
      if (Array.isArray(place)) throw lacking(server, place);
      return place;
    });
  const handle = ({ state }: Found<MachineState>, { api, task }: VsphereCall): Handle =>
    new Handle(vCenterAt(api, state.server).soap, state.vm, task);

  return {
    name: 'machine',
    actions,
    hasParts: true,
    isRunning: ({ state }) => isOn(state.vm) && stageOf(state) === 'ready',
    providerId: ({ state }) => `vsphere://${state.vm['config.uuid']}`,
    list: (call) => inEach(call, (vCenter) => inventory.list(vCenter, call.task)),
    // In every vCenter, so that a node whose failure domain has changed is not made a second time.
    async find({ name }, call): Promise<Found<MachineState> | undefined> {
      const alike = await inEach(call, async (vCenter) =>
        [(await inventory.find(vCenter, name, call.task)) ?? []].flat(),
      );
      return alike.find(({ whose }) => whose === 'ours') ?? alike[0];
    },

    async create({ name, body }, { api, task, made }): Promise<undefined> {
      const vCenter = vCenterAt(api, body.server);
      const place = await placeOf(vCenter, body.failureDomain, task);
      const folder = body.failureDomain.folder
        ? place.folder
        : made.get(folders, nameOf(place.paths.folder, body.server)).state.ref;
      const parameters = {
        _this: place.template.ref,
        folder,
        name,
        spec: cloneSpec(clusterId, name, body, place, vCenter),
      };
      try {
        const clone = await carryOut(
          vCenter.soap,
          { method: 'CloneVM_Task', what: `clone the machine ${name}`, parameters },
          task,
        );
        if (clone) inventory.remember(vCenter, name, clone);
      } catch (error) {
        // The name may be held by the clone of an earlier try, which can take longer than the graph waits.
        if (faultOf(error) === 'DuplicateName') await awaitClones(vCenter.soap, task);
        throw error;
      }
    },

    differences: ({ state }) => [
      ...(stageOf(state) === 'ready' ? [] : ['it is not set up']),
      ...(state.isTagged ? [] : ["it lacks the cluster's tag"]),
      ...(showsDiskUuids(state) ? [] : [`${diskUuids} is not set`]),
      ...(isOn(state.vm) ? [] : ['it does not run']),
    ],

    async update(found, { name, body }, step): Promise<void> {
      const { task, made } = step;
      const { state } = found;
      const [vCenter, machine] = [vCenterAt(step.api, state.server), handle(found, step)];
      machine.requireReadable();
      if (!state.isTagged) {
        // The cluster's comes last, and so stands for all.
        const own = made.get(tags.tag, nameOf(clusterId, state.server)).state.id;
        for (const tag of [...body.failureDomain.tagIds, own])
          await vCenter.tags.attach(tag, state.vm.ref, `the machine ${name}`, task);
      }
      // Disks that were added twice would be there twice.
      if (stageOf(state) === 'cloned') await machine.settle();
      if (stageOf(machine) === 'cloned') {
        const deviceChange = diskChanges(machine.vm['config.hardware.device'], body.machine, vCenter.settings.diskType);
        await machine.reconfigure('give disks to', {
          deviceChange,
          extraConfig: settings(reaching('equipped')),
        });
      }
      if (stageOf(state) !== 'ready') {
        if (body.userData === undefined) throw new RangeError(`${name} has no user data`);
        const data = { ...bootData(machine.vm, name, body.network, body.userData), ...reaching('ready') };
        await machine.reconfigure('give boot data to', { extraConfig: settings(data) });
      }
      if (!showsDiskUuids(state))
        await machine.reconfigure(`set ${diskUuids} on`, { extraConfig: settings({ [diskUuids]: 'TRUE' }) });
      if (!isOn(state.vm)) await machine.powerOn();
    },

    restart: (found, call) => handle(found, call).restart(),
    delete: (found, call) => handle(found, call).destroy(),
  };
}

function cloneSpec(
  clusterId: string,
  name: string,
  { machine, turn }: MachineBody,
  place: Place,
  { settings: { diskType } }: VCenter,
): Data {
  const { template, datastore, pool, hosts, networks } = place;
  const devices = template['config.hardware.device'];
  return {
    location: {
      datastore,
      pool,
      host: hosts[turn % hosts.length],
      disk: diskType && diskLocators(devices, datastore, diskType),
    },
    template: false,
    config: {
      instanceUuid: instanceUuid(clusterId, name),
      annotation: `A node of the Kubernetes cluster ${clusterId}, made by slipway.`,
      numCPUs: machine.cpus,
      numCoresPerSocket: machine.coresPerSocket,
      memoryMB: machine.memoryMB,
      deviceChange: cardChanges(
        devices,
        networks.map(({ backing }) => backing),
      ),
      extraConfig: settings({
        [marks.cluster]: clusterId,
        [marks.node]: name,
        ...reaching('cloned'),
        [diskUuids]: 'TRUE',
      }),
      // An image's OVF properties would have cloud-init read those in place of guestinfo.
      vAppConfigRemoved: template['config.vAppConfig'] === undefined ? undefined : true,
    },
    powerOn: false,
  };
}
