// What the provider makes, refuses and leaves alone in the simulated vCenter. Its machines are only records.
import { afterAll, afterEach, describe, expect, onTestFinished, test } from 'vitest';
import { quietTask } from '../../src/base/events.ts';
import { settingsFrom } from '../../src/base/settings.ts';
import { noBoot } from '../../src/providers/cloud/platform.ts';
import { openPlatform } from '../../src/providers/vsphere/description.ts';
import { secretFiles } from '../../src/providers/vsphere/secret.ts';
import { loadSpec } from '../../src/spec/load.ts';
import { nodesOf } from '../../src/spec/nodes.ts';
import { newUser } from '../support/user.ts';
import { startVsphere } from '../support/vsphere/api.ts';
import { configFor, domain, loginOf, without } from '../support/vsphere/configs.ts';
import { bootDataOf } from '../support/vsphere/guestinfo.ts';

const vsphere = await startVsphere();
afterAll(vsphere.stop);
afterEach(() => vsphere.grant(undefined));
const { byHand } = vsphere;
const user = newUser({ env: { ...loginOf(vsphere), SLIPWAY_OFFLINE: undefined, SLIPWAY_PROVIDER: undefined } });

describe('a create names the cause, and makes nothing', () => {
  async function refusal(settings, { env, ...more } = {}) {
    const { length } = vsphere.writes();
    const file = user.writeConfig({ ...configFor(vsphere, settings), ...more });
    const { code, stdout, stderr } = await user.attempt(['create', 'cluster', '-f', file], { env });
    expect({ code, stderr, writes: vsphere.writes().slice(length) }).toMatchObject({ code: 4, writes: [] });
    expect(await vsphere.openSessions()).toBe(0);
    return stdout + stderr;
  }

  test('for a wrong password, which is tried once', async () => {
    const said = await refusal({}, { env: { VSPHERE_PASSWORD: 'n0t-the-one' } });
    expect(said).toContain(`The vCenter 127.0.0.1 refused the user name ${vsphere.user} or its password.`);
    expect(said).not.toContain('n0t-the-one');
    expect(vsphere.calls.filter(({ error }) => error)).toHaveLength(1);
  });

  test('for a certificate that is not trusted, to whose owner nothing is sent', async () => {
    const { length } = vsphere.calls;
    expect(await refusal({ caFile: undefined })).toMatch(/no authority that this host trusts.* thumbprint is \w\w:/s);
    expect(vsphere.calls).toHaveLength(length);
  });

  test('for all that vCenter lacks, at once', async () => {
    const failureDomains = [
      domain({ name: 'a', region: 'east', zone: 'a', datastore: 'gone', networks: ['lost'], folder: 'archive' }),
      domain({ name: 'b', region: 'east', zone: 'b', datacenter: 'DC1', computeCluster: 'DC1_C0' }),
    ];
    await byHand.setFreeSpace('/DC1/datastore/LocalDS_0', 2 ** 30);
    onTestFinished(() => byHand.setFreeSpace('/DC1/datastore/LocalDS_0', 2 ** 42));
    const pools = [{ name: 'worker', count: 2, machine: { osDisk: { sizeGB: 5 } } }];
    const said = await refusal({ failureDomains }, { pools });
    for (const fault of [
      'There is no datastore /DC0/datastore/gone.',
      'There is no network /DC0/network/lost. The compute cluster has',
      '/DC0/vm/archive is a VirtualMachine, not a folder.',
      'The compute cluster of the failure domain b needs the tag b of the category k8s-zone.',
      'has 10 GiB, and cannot shrink to 5 GiB.',
      'The datastore /DC1/datastore/LocalDS_0 has 1 GiB free',
    ])
      expect(said).toContain(fault);
  });

  test('for a privilege that the user lacks', async () => {
    const { roles } = JSON.parse(
      await user.run(['create', 'permissions-policy', '-f', user.writeConfig(configFor(vsphere))]),
    );
    await vsphere.grant(without(roles, 'Datastore.AllocateSpace'));
    expect(await refusal()).toContain('On /DC0/datastore/LocalDS_0 the user lacks Datastore.AllocateSpace.');
  });

  test('for a user name that the disk driver would not take', async () => {
    const other = await startVsphere({ user: 'ann' });
    onTestFinished(other.stop);
    expect(await refusal({ port: other.port, caFile: other.caFile, user: 'ann' })).toContain('name with its domain');
  });

  test("for another's VM with a node's name", async () => {
    await byHand.addVm('/DC0/vm/shared/demo-control-plane');
    onTestFinished(() => byHand.destroy('/DC0/vm/shared/demo-control-plane'));
    expect(await refusal()).toContain('the machine demo-control-plane, which slipway did not make');
  });
});

describe('the provider', () => {
  const warnings = [];
  const task = { ...quietTask(), emit: ({ code }) => warnings.push(code) };
  let clusters = 0;

  async function made(config, env = loginOf(vsphere)) {
    const { spec } = await loadSpec({ config });
    const id = `demo-0000000${++clusters}`;
    const cluster = { id, name: 'demo', folder: `${user.folder}/${id}`, settings: settingsFrom(env), spec };
    const platform = openPlatform(cluster, spec);
    onTestFinished(() => platform.destroy(task).finally(platform.close));
    await platform.settle(task);
    for (const { name } of nodesOf(spec))
      await platform.ensureMachine(name, { ...noBoot, machines: new Map([[name, `#cloud-config\n# ${name}`]]) }, task);
    return { platform, cluster, folder: `/DC0/vm/${id}` };
  }

  test("gives each clone its group's hardware, in its failure domain", async () => {
    const tagged = { '/DC0': 'k8s-region/east', '/DC0/host/DC0_C0': 'k8s-zone/a', '/DC1': 'k8s-region/west' };
    for (const [path, tag] of Object.entries({ ...tagged, '/DC1/host/DC1_C1': 'k8s-zone/b' }))
      await byHand.tag(path, tag);
    const accounting = Object.values((await vsphere.state()).tags).find(({ name }) => name === 'accounting');
    const failureDomains = [
      domain({ name: 'a', region: 'east', zone: 'a', folder: 'shared', tagIds: [accounting.id] }),
      domain({
        ...{ name: 'b', region: 'west', zone: 'b', datacenter: 'DC1', computeCluster: 'DC1_C1' },
        ...{ resourcePool: 'DC1_C1_RP1', datastore: 'LocalDS_1', networks: ['DC1_DVPG1', 'VM Network'] },
      }),
    ];
    const network = { addresses: ['192.0.2.30/24'], gateway: '192.0.2.1', nameservers: ['192.0.2.53'] };
    const machine = {
      ...{ cpus: 8, coresPerSocket: 2, memoryMB: 4096, osDisk: { sizeGB: 30 }, zones: ['b'] },
      dataDisks: [{ name: 'data', sizeGB: 7, diskType: 'thick' }],
    };
    const { cluster } = await made({
      ...configFor(vsphere, { failureDomains, diskType: 'thin', hosts: [{ role: 'worker', network }] }),
      pools: [{ name: 'worker', count: 1, machine }],
    });
    expect((await byHand.find('/DC0/vm/shared/demo-control-plane')).tags).toContain('owner/accounting');
    const worker = await byHand.find(`/DC1/vm/${cluster.id}/demo-worker`);
    expect(worker).toMatchObject({
      ...{ cpus: 8, coresPerSocket: 2, memoryMB: 4096, isOn: true },
      ...{ pool: '/DC1/host/DC1_C1/Resources/DC1_C1_RP1', datastore: '/DC1/datastore/LocalDS_1' },
      cards: [{ network: 'DC1_DVPG1' }, { network: 'VM Network' }],
      disks: [
        { gigabytes: 30, isThin: true },
        { gigabytes: 7, isThin: false },
      ],
    });
    const [first, second] = worker.cards.map(({ mac }) => ({ macaddress: mac }));
    expect(bootDataOf(worker)).toMatchObject({
      userData: '#cloud-config\n# demo-worker',
      network: {
        ethernets: {
          eth0: { match: first, addresses: network.addresses, nameservers: { addresses: network.nameservers } },
          eth1: { match: second, optional: true, dhcp4: true, 'dhcp4-overrides': { 'use-routes': false } },
        },
      },
    });
  });

  test('restarts a machine through its system, also after its session has expired', async () => {
    const { platform, folder } = await made(configFor(vsphere));
    await vsphere.update();
    await vsphere.expireSessions();
    await platform.restart('demo-control-plane', task);
    expect(vsphere.writes().slice(-2)).toEqual(
      ['ShutdownGuest', 'PowerOnVM_Task'].map((method) => `${method} ${folder}/demo-control-plane`),
    );
  });

  test('tells of a machine that never boots', async () => {
    onTestFinished(vsphere.neverBoot('demo-control-plane'));
    const { platform } = await made(configFor(vsphere));
    expect((await platform.sight('demo-control-plane', task)).account).toContain('VMware Tools do not run');
    const { 'machines.json': evidence } = await platform.evidence(task);
    expect(JSON.parse(evidence)).toMatchObject([{ power: 'poweredOn', tools: 'guestToolsNotRunning' }]);
  });

  test('tells the add-ons a thumbprint where it goes by one, and keeps their login where it has none', async () => {
    const { thumbprint } = vsphere;
    const { cluster } = await made(configFor(vsphere, { caFile: undefined, thumbprint }));
    const files = await secretFiles(cluster, cluster.spec, {}, task);
    expect(files['csi-vsphere.conf']).toContain(thumbprint);
    const stranger = { ...cluster, settings: settingsFrom({}) };
    expect(await secretFiles(stranger, cluster.spec, files, task)).toEqual(files);
    await expect(secretFiles(stranger, cluster.spec, {}, task)).rejects.toMatchObject({ code: 'no-credentials' });
  });

  test('does not take a folder that it cannot see for an empty one', async () => {
    await byHand.addFolder('/DC0/vm/team');
    const { platform } = await made(configFor(vsphere, { failureDomains: [domain({ folder: 'team' })] }));
    await platform.removeMachine('demo-control-plane', task);
    await byHand.destroy('/DC0/vm/team');
    await expect(platform.destroy(task)).rejects.toThrow('sees no folder /DC0/vm/team');
    await byHand.addFolder('/DC0/vm/team');
  });

  test('makes machines in two vCenters', async () => {
    const other = await startVsphere({ password: 'another' });
    onTestFinished(other.stop);
    const otherVCenters = [{ server: 'localhost', port: other.port, caFile: other.caFile, password: 'another' }];
    const failureDomains = [domain({ name: 'a' }), domain({ name: 'b', server: 'localhost' })];
    const before = await other.inventory();
    const config = { ...configFor(vsphere, { otherVCenters, failureDomains }), controlPlane: { count: 3 } };
    const { platform } = await made(config);
    expect((await other.records()).map(({ name }) => name)).toEqual(['demo-control-plane2']);
    await platform.destroy(task);
    expect([await other.inventory(), await vsphere.records()]).toEqual([before, []]);
  });

  test("deletes a machine that was moved and renamed, but no volume, no copy and no folder that holds another's", async () => {
    const before = await vsphere.inventory();
    const { platform, cluster, folder } = await made(configFor(vsphere));
    const path = `${folder}/demo-control-plane`;
    await byHand.attachVolume(path, 'pvc-1');
    // As a backup's restore makes them.
    const copies = [`${folder}/copy`, '/DC0/vm/demo-control-plane'];
    for (const copy of copies) {
      await byHand.addVm(copy, { extraConfig: (await byHand.find(path)).extraConfig });
      await byHand.tag(copy, `slipway-${cluster.id}/${cluster.id}`);
    }
    await byHand.reconfigure(path, { name: 'renamed' });
    await byHand.move(`${folder}/renamed`, '/DC0/vm/shared');
    await platform.destroy(task);
    expect(warnings).toEqual(['machines-left', 'machines-left', 'folder-left']);
    for (const copy of copies) await byHand.destroy(copy);
    const left = ['file /DC0/datastore/LocalDS_0/fcd/pvc-1.vmdk', `folder ${folder}`];
    expect(await vsphere.inventory()).toEqual([...before, ...left].sort());
  });
});
