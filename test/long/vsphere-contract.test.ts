import { clusterId } from '../support/contract/cloud-commands.ts';
import { providerContract } from '../support/contract/suite.ts';
import { startVsphere } from '../support/vsphere/api.ts';
import { configFor, domain, loginOf, without } from '../support/vsphere/configs.ts';

const id = clusterId('demo');
const tag = `slipway-${id}/${id}`;
const pathOf = (node) => `/DC0/vm/${id}/${node}`;
let vsphere;

/** Changes a machine by hand, and gives its name. */
const drift = (node, change) => () => change(vsphere.byHand, pathOf(node)).then(() => node);

providerContract('vsphere', {
  async start() {
    vsphere = await startVsphere();
    // Neither has the template's network, so the user has no privilege on that.
    const failureDomains = [
      domain({ name: 'own', networks: ['DC0_DVPG0', 'DC0_DVPG1'] }),
      domain({
        name: 'shared',
        computeCluster: 'DC0_C1',
        datastore: 'LocalDS_1',
        folder: 'shared',
        networks: ['DC0_DVPG1'],
      }),
    ];
    const pools = [{ name: 'worker', count: 2, machine: { dataDisks: [{ name: 'data', sizeGB: 5 }] } }];
    return { config: { ...configFor(vsphere, { failureDomains }), pools }, env: loginOf(vsphere) };
  },
  stop: () => vsphere.stop(),
  inventory: () => vsphere.inventory(),
  writes: () => vsphere.writes(),
  nextWrite: () => vsphere.nextWrite(),
  killEvery: 3,
  drifts: {
    'a machine has lost its tag': drift('demo-worker', ({ untag }, path) => untag(path, tag)),
    'a machine hides the UUIDs of its disks': drift('demo-worker', ({ reconfigure }, path) =>
      reconfigure(path, { extraConfig: { 'disk.EnableUUID': 'FALSE' } }),
    ),
    'a machine is powered off': drift('demo-control-plane', ({ power }, path) => power(path, false)),
    'a machine is deleted': drift('demo-worker', ({ destroy }, path) => destroy(path)),
    "the cluster's tag is deleted": () => vsphere.byHand.deleteTag(tag).then(() => id),
  },
  throttle: (isOn) => vsphere.failEvery(isOn ? 17 : 0),
  injected: () => vsphere.injected(),
  lag: (isOn) => Object.assign(vsphere.settings, { taskMs: isOn ? 1200 : 20 }),
  shrinkPages: (isOn) => Object.assign(vsphere.settings, { pageSize: isOn ? 1 : 100 }),
  laterPages: () => vsphere.laterPages(),
  enforce: ({ roles }, privilege) => vsphere.grant(without(roles, privilege)),
  actionsOf: ({ roles }) => roles.flatMap(({ privileges }) => privileges),
  refusals: () => vsphere.refusals(),
  essentialActions: [
    'VirtualMachine.Provisioning.DeployTemplate',
    'Network.Assign',
    'InventoryService.Tagging.ObjectAttachable',
  ],
});
