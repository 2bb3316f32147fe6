// Uniform scale sets. Each instance keeps the model that it was made from, until it is upgraded.
import { randomUUID } from 'node:crypto';
import { notSimulated, parentOf, refuse } from './basics.ts';
import { planDisks, releaseDisks } from './disks.ts';
import { admitIdentity } from './identities.ts';
import { admitInterface } from './interfaces.ts';
import { actionsOf, admitProfile, finishMachine, powerActions, refuseChange, showInstanceView } from './machines.ts';
import { sizeNamed, takeCores, takeQuota } from './quota.ts';

const type = 'Microsoft.Compute/virtualMachineScaleSets';
const instanceType = `${type}/virtualMachines`;
const instancesOf = (state, { id }) => state.within(id).filter((one) => one.type === instanceType);
const modelOf = ({ sku, properties, inner }) =>
  JSON.stringify([sku.name, properties.virtualMachineProfile, inner.customData]);

function admit(state, wanted, old) {
  const { sku, properties, inner } = wanted;
  const profile = properties.virtualMachineProfile;
  if (properties.orchestrationMode === 'Flexible' || !profile) notSimulated('flexible scale sets');
  if (!properties.upgradePolicy?.mode)
    refuse(400, 'InvalidParameter', "Required parameter 'upgradePolicy' is missing (null).");
  inner.customData = admitProfile(state, profile) ?? inner.customData;
  const { computerNamePrefix, adminUsername } = profile.osProfile;
  if (!/^[a-z\d][a-z\d-]{0,57}$/i.test(computerNamePrefix ?? ''))
    refuse(400, 'InvalidParameter', 'Invalid computerNamePrefix.');
  const before = old?.properties.virtualMachineProfile.osProfile;
  if (before && before.computerNamePrefix !== computerNamePrefix) refuseChange('osProfile.computerNamePrefix');
  if (before && before.adminUsername !== adminUsername) refuseChange('osProfile.adminUsername');
  if (!profile.networkProfile?.networkInterfaceConfigurations?.length) {
    refuse(400, 'InvalidParameter', "Required parameter 'networkInterfaceConfigurations' is missing (null).");
  }
  sku.capacity ??= 0;
  inner.size = sizeNamed(state, sku.name, 'sku.name');
  if (!old) takeQuota(state, 'virtualMachineScaleSets');
  const more = sku.capacity - instancesOf(state, wanted).length;
  takeCores(state, inner.size, more);
  admitIdentity(state, wanted, old);
  properties.overprovision ??= true;
  properties.uniqueId ??= randomUUID();
  // The spare instances of an overprovisioned set leave gaps in the numbers.
  inner.next = (inner.next ?? 0) + (properties.overprovision && more > 0 ? 1 : 0);
  for (let made = 0; made < more; made++) addInstance(state, wanted, inner.next++);
}

function addInstance(state, set, number) {
  const { osProfile, storageProfile, networkProfile } = structuredClone(set.properties.virtualMachineProfile);
  const id = `${set.id}/virtualMachines/${number}`;
  const nics = networkProfile.networkInterfaceConfigurations.map(({ name, properties }) => {
    const nic = { id: `${id}/networkInterfaces/${name}`, name, type: `${instanceType}/networkInterfaces`, inner: {} };
    const ipConfigurations = properties.ipConfigurations.map((one) => ({
      ...one,
      id: `${nic.id}/ipConfigurations/${one.name}`,
    }));
    nic.properties = { ...properties, ipConfigurations, virtualMachine: { id }, provisioningState: 'Succeeded' };
    admitInterface(state, nic);
    return nic;
  });
  const { computerNamePrefix, ...system } = osProfile;
  const instance = {
    ...{ id, name: `${set.name}_${number}`, instanceId: String(number), type: instanceType, location: set.location },
    ...{ sku: { name: set.sku.name }, tags: set.tags, zones: set.zones && [set.zones[number % set.zones.length]] },
    properties: {
      ...{ vmId: randomUUID(), provisioningState: 'Creating', storageProfile },
      osProfile: { ...system, computerName: computerNamePrefix + number.toString(36).padStart(6, '0') },
      networkProfile: { networkInterfaces: nics.map((nic) => ({ id: nic.id })) },
    },
    inner: { size: set.inner.size, customData: set.inner.customData, model: modelOf(set) },
  };
  planDisks(state, instance)();
  for (const resource of [instance, ...nics]) state.set(resource);
}

function removeInstance(state, instance) {
  releaseDisks(state, instance);
  for (const { id } of state.within(instance.id)) state.resources.delete(id.toLowerCase());
}

function finish(state, set) {
  for (const instance of instancesOf(state, set).slice(set.sku.capacity)) removeInstance(state, instance);
  for (const instance of instancesOf(state, set).filter(({ inner }) => !inner.power)) {
    finishMachine(state, instance);
    instance.properties.provisioningState = 'Succeeded';
  }
}

function recount(state, setId) {
  const set = state.get(setId);
  if (set) set.sku.capacity = instancesOf(state, set).length;
}

/** An action of the set on those instances that the body names, or on all. */
const onInstances = (work) => (state, set, body) => {
  const ids = body?.instanceIds?.includes('*') ? undefined : body?.instanceIds;
  const named = (id) =>
    state.get(`${set.id}/virtualMachines/${id}`) ??
    refuse(
      400,
      'InvalidParameter',
      `The provided instanceId ${id} is not an active Virtual Machine Scale Set VM instanceId.`,
    );
  const instances = ids?.map(named) ?? instancesOf(state, set);
  return () => {
    for (const instance of instances) work(state, instance, set);
  };
};

const changes = { ...powerActions, reimage: ({ reimages = 0 }) => ({ reimages: reimages + 1 }) };
const changeAll = ([verb, change]) => [verb, onInstances((_, { inner }) => Object.assign(inner, change(inner)))];

export const scaleSetKinds = [
  {
    type,
    admit,
    finish,
    lists: ['virtualmachines', 'networkinterfaces'],
    actions: {
      ...Object.fromEntries(Object.entries(changes).map(changeAll)),
      manualupgrade: onInstances((_, { inner }, set) =>
        Object.assign(inner, { customData: set.inner.customData, model: modelOf(set) }),
      ),
      delete: onInstances((state, instance, set) => {
        removeInstance(state, instance);
        recount(state, set.id);
      }),
    },
  },
  {
    type: instanceType,
    madeByParent: true,
    lists: ['networkinterfaces'],
    admit: (state, wanted, old) => planDisks(state, wanted, old)(),
    finish: finishMachine,
    actions: actionsOf(changes),
    show(state, instance, more) {
      instance.properties.latestModelApplied = more.inner.model === modelOf(state.get(parentOf(instance.id)));
      showInstanceView(state, instance, more);
    },
    release(state, instance) {
      releaseDisks(state, instance);
      recount(state, parentOf(instance.id));
    },
  },
];
