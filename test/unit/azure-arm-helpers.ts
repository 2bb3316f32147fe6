import { setImmediate as turn } from 'node:timers/promises';
import { onTestFinished } from 'vitest';
import { connect } from '../../src/providers/azure/cloud/connect.ts';
import { ClusterResources } from '../../src/providers/azure/resources/cluster-resources.ts';
import { azureMachine, azureSettings } from '../../src/spec/azure.ts';
import { startAzure } from '../support/azure/api.ts';

export const settingsOf = (azure = {}) => azureSettings({ name: 'demo', provider: { azure } });

export function recordingTask(signal = new AbortController().signal) {
  const [events, lines] = [[], []];
  const say = (line) => lines.push(line);
  return { signal, events, lines, emit: (event) => events.push(event), progress: say, debug: say };
}

/** A simulated cloud, and a config that leads to it and nowhere else. */
export async function simulated(options = {}) {
  // No pause is really made, so an operation that nobody polls must end soon.
  const sim = await startAzure({ lateBy: { polls: 1, milliseconds: 10 }, pageSize: 5, ...options });
  onTestFinished(sim.stop);
  const { clientId, clientSecret } = sim.credentials;
  const configOf = ({ cloud, identity, ...more } = {}) =>
    settingsOf({
      subscriptionId: sim.subscriptionId,
      location: sim.location,
      identity: { clientId, clientSecret, ...identity },
      cloud: {
        name: sim.settings.isHub ? 'AzureStackCloud' : 'AzurePublicCloud',
        endpoints: { resourceManagerEndpoint: sim.url },
        rootCertificates: sim.ca,
        ...cloud,
      },
      ...more,
    });
  /** What slipway would have slept for. */
  const pauses = [];
  const pause = async (milliseconds, signal) => {
    pauses.push(milliseconds);
    await turn();
    signal.throwIfAborted();
  };
  const task = recordingTask();
  const open = (azure = configOf(), env = {}) => connect(azure, { env, offline: false }, task, pause);
  return { sim, configOf, pauses, task, open };
}

/** `groups` has each one's `count` and machine settings, by name. */
export function layoutOf(azure, groups = { 'control-plane': { count: 1 }, worker: { count: 1 } }, more = {}) {
  return {
    owner: 'owner-1',
    azure,
    nodeSubnet: '10.240.0.0/16',
    api: { port: 6443, internalAddress: '10.240.255.250', internalPorts: [22623] },
    sshKeys: [`ssh-rsa AAAAB3NzaC1yc2E${'A'.repeat(357)}`],
    groups: Object.entries(groups).map(([name, { count, userData = '#cloud-config\n', ...settings }], place) => {
      const machine = azureMachine({ machine: settings });
      const group = { name, role: name === 'control-plane' ? name : 'worker', machine, machines: [] };
      if (machine.set === 'scaleSet') return { ...group, scaleSet: { capacity: count, userData } };
      const machineAt = (_, index) => ({
        ...{ name: `demo-${name}${index + 1}`, index, userData },
        address: `10.240.${200 + place}.${index + 1}`,
      });
      return { ...group, machines: Array.from({ length: count }, machineAt) };
    }),
    ...more,
  };
}

/** A simulated cloud that is signed in to, and a cluster that is yet to be made there. */
export async function clusterOn(options, azure = {}, groups = undefined) {
  const site = await simulated(options);
  const layout = layoutOf(site.configOf(azure), groups);
  const cloud = await site.open(layout.azure);
  const names = (type) =>
    site.sim
      .resources(type)
      .map(({ name }) => name)
      .sort();
  const idOf = (path) => `/subscriptions/${cloud.subscriptionId}/resourceGroups/demo/providers/Microsoft.${path}`;
  return { ...site, cloud, layout, names, idOf, resources: new ClusterResources(cloud, layout) };
}

/** Uses every setting that shapes a resource, as far as each cloud has it. */
export function richLayouts() {
  const elsewhere = '/subscriptions/other/resourceGroups/shared/providers';
  const subnetId = `${elsewhere}/Microsoft.Network/virtualNetworks/net/subnets/main`;
  const disks = { osDisk: { sizeGB: 64 }, dataDisks: [{ sizeGB: 10, caching: 'ReadOnly' }] };
  const common = { tags: { team: "[concat('a')]" }, dnsServers: ['10.0.0.2'], addressSpace: '10.0.0.0/8' };
  const hub = { ...common, cloud: { name: 'AzureStackCloud', portalUrl: 'https://portal.local.stack.test/' } };
  const plain = {
    'control-plane': { count: 3, etcdDisk: { sizeGB: 32 }, ...disks },
    singles: { count: 2, customImage: { name: 'base', resourceGroup: 'images' } },
    set: { count: 2, set: 'scaleSet', publicAddresses: true, singlePlacementGroup: true, faultDomains: 1, ...disks },
  };
  const modern = {
    ...{ size: 'Standard_D2s_v3', acceleratedNetworking: true, ultraSsd: true, encryptionAtHost: true, ...disks },
    diskEncryptionSetId: `${elsewhere}/Microsoft.Compute/diskEncryptionSets/keys`,
    proximityPlacementGroupId: `${elsewhere}/Microsoft.Compute/proximityPlacementGroups/near`,
  };
  const gallery = { name: 'base', resourceGroup: 'images', gallery: 'all', version: '1.0.0', subscriptionId: 'other' };
  const borrowing = {
    'control-plane': { count: 1, subnetId },
    set: { count: 1, set: 'scaleSet', subnetId },
    singles: {
      count: 1,
      subnetId,
      backendPoolIds: [`${elsewhere}/Microsoft.Network/loadBalancers/b/backendAddressPools/p`],
    },
  };
  return {
    hub: layoutOf(settingsOf(hub), plain),
    'hub with Standard balancers': layoutOf(settingsOf({ ...hub, loadBalancer: { sku: 'Standard' } }), plain),
    'hub, private in a borrowed network': layoutOf(settingsOf({ ...hub, private: true }), borrowing),
    public: layoutOf(
      settingsOf({
        ...common,
        location: 'westus2',
        identity: { managed: true },
        loadBalancer: { outboundAddresses: 2 },
      }),
      {
        'control-plane': { count: 3, zones: ['1', '2', '3'], etcdDisk: { sizeGB: 32 }, ...modern },
        singles: { count: 1, ...modern, osDisk: { ephemeral: true }, customImage: gallery },
        set: { count: 2, set: 'scaleSet', zones: ['1', '2'], spot: {}, ...modern },
      },
    ),
    'public in a borrowed network': layoutOf(settingsOf(), borrowing, { api: { port: 6443 } }),
  };
}

export const small = { 'control-plane': { count: 1, etcdDisk: { sizeGB: 16 } }, set: { count: 1, set: 'scaleSet' } };
export const namesIn = (list) => list.map(({ name }) => name);
export const refused = (sim) => sim.writes().filter(({ status, injected }) => status === 400 && !injected);
export const clouds = [
  ['hub', {}],
  ['public', { identity: { managed: true } }],
];
