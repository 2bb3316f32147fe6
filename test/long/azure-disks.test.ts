// Stuck volumes on a real API server and a simulated cloud, in a cluster whose folder is as aks-engine leaves it.
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { fingerprintOf, writeForeignOutput } from '../support/aks-engine-output.ts';
import { startAzure } from '../support/azure/api.ts';
import { sampleGroup } from '../support/azure/samples.ts';
import { attachments, storageStage, volumeControllers, volumes } from '../support/azure/stuck-volumes.ts';
import { startBareApi } from '../support/bare-api.ts';
import { fetched } from '../support/cache.ts';
import { newUser } from '../support/user.ts';

vi.mock('../../src/base/resources.ts', () => import('../support/built-resources.ts'));
vi.stubEnv('NO_PROXY', '127.0.0.1');

const user = newUser({ env: { SLIPWAY_OFFLINE: '', AZURE_CLIENT_ID: '' } });

function site(options) {
  const it = {};
  beforeAll(async () => {
    const [version] = await fetched('1.34');
    it.cloud = await startAzure(options);
    it.api = await startBareApi(version, volumeControllers);
    it.group = await sampleGroup(it.cloud);
    it.stage = storageStage(it.api, it.cloud, it.group);
    const { clientId, clientSecret: secret } = it.cloud.credentials;
    it.output = writeForeignOutput(join(user.folder, options.kind), it.api.connection, {
      servicePrincipalProfile: { clientId, secret },
      customCloudProfile: {
        environment: { name: 'HybridEnvironment', resourceManagerEndpoint: it.cloud.url },
        customCloudRootCertificates: Buffer.from(it.cloud.ca).toString('base64'),
      },
    });
  });
  afterAll(() => Promise.all([it.api?.stop(), it.cloud?.stop()]));
  it.args = (...flags) => ['doctor', '--api-model', it.output.model, '--kubeconfig', it.output.kubeconfig, ...flags];
  it.doctor = async (...flags) => {
    const result = await user.attempt(it.args(...flags, '-o', 'json'));
    expect(result.stdout + result.stderr).not.toContain(it.cloud.credentials.clientSecret);
    expect(result.stdout, result.stderr).not.toBe('');
    const { findings, repairs } = JSON.parse(result.stdout);
    const stuck = findings.filter(({ code }) => code === 'volume-stuck');
    expect(findings).toEqual(stuck);
    return { ...result, repairs, stuck: Object.fromEntries(stuck.map((one) => [one.cause.split(' ')[2], one])) };
  };
  it.volumeNames = async () => (await it.api.list(volumes)).map(({ metadata }) => metadata.name);
  return it;
}

describe('on a Hub with ADFS', () => {
  const hub = site({ kind: 'hub', identity: 'adfs' });
  let worker;
  let instance;
  let master;

  test('a healthy volume is no finding, and the cloud is not asked', async () => {
    const { stage, group, cloud } = hub;
    worker = await stage.addNode('k8s-linuxpool-0', await group.addVm('k8s-linuxpool-0'));
    await stage.inUse('busy', worker);
    expect(await hub.doctor()).toMatchObject({ code: 0, stuck: {} });
    expect(cloud.requests).toEqual([]);
  });

  test('doctor follows each stuck volume to its disk and machine, and changes nothing', async () => {
    const { stage, group, cloud, api } = hub;
    const set = await group.addScaleSet('k8s-set', 1);
    const [first] = (await cloud.arm('GET', `${set.id}/virtualMachines`)).value;
    instance = await stage.addNode('k8s-set000000', first);
    for (const [name, machine, policy] of [
      ['csi', worker, 'Delete'],
      ['in-set', instance, 'Delete'],
      ['retained', worker, 'Retain'],
    ]) {
      await stage.inUse(name, machine, { policy });
      await stage.failDetach(name, machine);
      await stage.release(name);
    }
    await api.remove(`${volumes}/retained`);
    await stage.inUse('claimed', worker);
    await stage.failDetach('claimed', worker);
    const old = await group.addDisk('in-tree');
    await stage.attach(old, worker);
    await stage.failed('in-tree', old);

    cloud.requests.length = 0;
    const { code, stuck } = await hub.doctor();
    expect(code).toBe(7);
    expect(Object.keys(stuck)).toEqual(['claimed', 'csi', 'in-set', 'in-tree', 'retained']);
    expect(stuck.csi).toMatchObject({
      machines: ['k8s-linuxpool-0'],
      cause: expect.stringMatching(
        /stuck deleting, and its disk csi is still attached to k8s-linuxpool-0\. .* a field/,
      ),
    });
    expect(stuck.csi.evidence[0].text).toContain("Could not find member 'toBeDetached'");
    expect(stuck['in-tree'].cause).toContain('is Failed');
    expect(stuck['in-set'].machines).toEqual(['k8s-set000000']);
    expect(cloud.writes()).toEqual([]);
  });

  test('--fix shows its plan and does nothing without a yes', async () => {
    const { code, stderr } = await user.attempt(hub.args('--fix'));
    expect(code).toBe(2);
    expect(stderr).toContain('Detach disk csi from k8s-linuxpool-0, delete disk csi and its data');
    expect(stderr).toContain('remove volume retained, keep the disk (the reclaim policy is Retain)');
    expect(hub.cloud.writes()).toEqual([]);
    expect(await hub.volumeNames()).toHaveLength(6);
  });

  test('--fix --yes mends them through faults, and keeps what is used, claimed or retained', async () => {
    const { stage, cloud, api, output } = hub;
    const before = fingerprintOf(output.dir);
    cloud.failEvery(9);
    const { code, repairs, stuck } = await hub.doctor('--fix', '--yes');
    cloud.failEvery(0);
    expect(repairs.map(({ error }) => error)).toEqual([null, null, null, null, null]);
    expect({ code, stuck }).toEqual({ code: 0, stuck: {} });
    expect(await hub.volumeNames()).toEqual(['busy', 'claimed']);
    expect((await api.list(attachments)).map(({ spec }) => spec.source.persistentVolumeName)).toEqual(['busy']);
    expect([await stage.heldBy(worker), await stage.heldBy(instance)]).toEqual([['busy'], []]);
    const names = ['busy', 'claimed', 'retained', 'csi', 'in-set', 'in-tree'];
    expect(names.filter(stage.hasDisk)).toEqual(['busy', 'claimed', 'retained']);
    expect(JSON.stringify(cloud.writes().map(({ body }) => body))).not.toContain('toBeDetached');
    expect(cloud.writes().filter(({ status, injected }) => status === 400 && !injected)).toEqual([]);
    expect(fingerprintOf(output.dir)).toEqual(before);
  });

  test('it leaves a disk that a pod uses, an OS or etcd disk, a shared one and one in use elsewhere', async () => {
    const { stage, group, cloud, api } = hub;
    const attached = async (name, machine) => {
      const disk = await group.addDisk(name);
      await stage.attach(disk, machine);
      return disk;
    };
    master = await stage.addNode('k8s-master-0', await group.addVm('k8s-master-0'));
    const osDisk = master.properties.storageProfile.osDisk;
    await stage.failed('os', { name: osDisk.name, id: osDisk.managedDisk.id });
    await stage.failed('etcd', await attached('k8s-master-0-etcddisk', master));
    await stage.failed('moved', await attached('moved', await group.addVm('other-cluster-0')));
    const inline = await attached('inline', master);
    await stage.failed('inline', inline);
    await stage.addPod('inline', master.node, {
      azureDisk: { kind: 'Managed', diskName: 'inline', diskURI: inline.id.toLowerCase() },
    });
    const twice = await attached('twice', master);
    await stage.addVolume('successor', twice, { policy: 'Retain' });
    await stage.failed('twice', twice);
    // A deletion that was begun counts as stuck at once, where another has two minutes.
    await api.merge(`${volumes}/busy`, { metadata: { annotations: { 'slipway/removing': 'true' } } });
    await api.remove(`${volumes}/busy`);

    cloud.requests.length = 0;
    const { code, repairs, stuck } = await hub.doctor('--fix', '--yes');
    expect({ code, repairs }).toEqual({ code: 7, repairs: [] });
    const reasons = Object.fromEntries(Object.entries(stuck).map(([name, { fix }]) => [name, fix]));
    expect(reasons).toEqual({
      busy: expect.stringContaining('used by pod default/busy'),
      etcd: expect.stringContaining("etcd's disk"),
      inline: expect.stringContaining('used by pod default/inline'),
      moved: expect.stringContaining('other-cluster-0 is no node of this cluster'),
      os: expect.stringContaining('an OS disk'),
      twice: expect.stringContaining('also that of volume successor'),
    });
    expect(cloud.writes()).toEqual([]);
    expect(await hub.volumeNames()).toEqual(expect.arrayContaining(Object.keys(reasons)));
  });

  test.each([
    ['the detach', { method: 'PATCH', path: 'virtualMachines' }],
    ['the delete', { method: 'DELETE', path: 'disks' }],
  ])('a run that is killed at %s is finished by the next', async (_, request) => {
    const { stage, cloud } = hub;
    const name = `killed-${request.method.toLowerCase()}`;
    await stage.inUse(name, worker);
    await stage.failDetach(name, worker);
    await stage.release(name);
    const reached = cloud.nextRequest(request);
    const { child, ended } = user.start(hub.args('--fix', '--yes'));
    await reached;
    child.kill('SIGKILL');
    await ended;
    expect(await hub.volumeNames()).toContain(name);

    expect((await hub.doctor('--fix', '--yes')).repairs).toMatchObject([{ error: null }]);
    expect(await hub.volumeNames()).not.toContain(name);
    expect([stage.hasDisk(name), await stage.attachmentOf(name)]).toEqual([false, undefined]);
    expect(await stage.heldBy(worker)).toEqual(['busy']);
  });

  const rescues = {
    reclaimed: [(disk) => hub.stage.addVolume('rescue', disk), /changed since the plan.*volume rescue/],
    orphaned: [
      ({ name }) => hub.api.remove(`${volumes}/${name}`),
      /removed the volume.*disks\/orphaned is detached and kept/,
    ],
  };
  test.each(Object.keys(rescues))('a disk that is %s during its detach is not deleted', async (name) => {
    const { stage, cloud, group } = hub;
    const [rescue, words] = rescues[name];
    const disk = await group.addDisk(name);
    await stage.attach(disk, worker);
    await stage.failed(disk.name, disk);
    const usual = cloud.settings.lateBy;
    cloud.settings.lateBy = { polls: 1e9, milliseconds: 5000 };
    const rescued = cloud.nextRequest({ method: 'PATCH' }).then(() => rescue(disk));
    const [{ repairs }] = await Promise.all([hub.doctor('--fix', '--yes'), rescued]);
    cloud.settings.lateBy = usual;
    expect(repairs).toMatchObject([{ error: expect.stringMatching(words) }]);
    expect(stage.hasDisk(disk.name)).toBe(true);
  });

  test('with a wrong secret the volumes are still named, and a log bundle tells the same', async () => {
    const { cloud, output } = hub;
    const env = { AZURE_CLIENT_ID: cloud.credentials.clientId, AZURE_CLIENT_SECRET: 'not-the-secret-at-all' };
    const { code, stdout } = await user.attempt(hub.args('--fix', '--yes'), { env });
    expect(code).toBe(7);
    expect(stdout).toMatch(/The volume etcd is Failed\.\n.*could not be looked at/s);

    const { archive, findings } = await user.json(['gather', '--dir', output.dir]);
    expect(findings).toEqual(Object.values((await hub.doctor()).stuck));
    expect(JSON.parse((await user.attempt(['analyze', archive, '-o', 'json'])).stdout).findings).toEqual(findings);
  });
});
