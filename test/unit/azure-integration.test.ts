// What Azure's own programs are given, and how disks are detached, on the simulated clouds.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { cloudImages, cloudObjects } from '../../src/assets/cloud/addons.ts';
import { Assets } from '../../src/assets/graph.ts';
import { manifestsToApply } from '../../src/assets/manifests.ts';
import { makeAuthority } from '../../src/assets/x509.ts';
import { CertificateMaker } from '../../src/assets/x509-client.ts';
import { quietTask } from '../../src/base/events.ts';
import { differences } from '../../src/operations/apply/differences.ts';
import { warnOfUnbundled } from '../../src/operations/bundle/cloud-images.ts';
import { azureDataDisks } from '../../src/providers/azure/integration/data-disks.ts';
import { ownerTag } from '../../src/providers/azure/resources/names.ts';
import { loadSpec } from '../../src/spec/load.ts';
import { compareVersions, testedMinors } from '../../src/spec/versions.ts';
import { onSimulated } from '../support/azure/connected.ts';
import { sampleGroup } from '../support/azure/samples.ts';
import { inputsFor } from './asset-helpers.ts';

vi.mock('../../src/base/resources.ts', () => ({ resourcePath: String, readResource: async (name) => name }));
vi.spyOn(CertificateMaker.prototype, 'make').mockImplementation(({ authority }) => makeAuthority(authority));

const task = quietTask();
const hub = { cloud: { name: 'AzureStackCloud', portalUrl: 'https://portal.local.stack.test/' } };
const podsOf = (objects) =>
  Object.fromEntries(
    objects.filter(({ spec }) => spec?.template).map(({ metadata, spec }) => [metadata.name, spec.template.spec]),
  );
const onAzure = (azure = {}, config = {}) => inputsFor({ provider: { azure }, ...config });

/** What the driver's container would read, by following its variables and mounts into the Secret. */
async function seenByDriver({ secretWith, inputsAt }) {
  const secret = secretWith();
  const files = await secret.files({}, task);
  const { containers, volumes } = podsOf(cloudObjects(inputsAt('1.34.3')))['csi-azuredisk-controller'];
  const { env, volumeMounts } = containers.find(({ name }) => name === 'azuredisk');
  const volume = volumes.find((one) => one.secret?.secretName === secret.name);
  const { mountPath } = volumeMounts.find(({ name }) => name === volume.name);
  const read = (variable) => files[env.find(({ name }) => name === variable).value.replace(`${mountPath}/`, '')];
  return {
    config: JSON.parse(read('AZURE_CREDENTIAL_FILE')),
    environment: JSON.parse(read('AZURE_ENVIRONMENT_FILEPATH')),
    authorities: read('SSL_CERT_FILE'),
    at: (path) => files[path.replace(`${mountPath}/`, '')],
  };
}

/** The driver's condition before April 2025, and since. */
const leavesOut = ({ config, environment }) =>
  [environment.name, config.cloud].map((name) => /^AzureStackCloud$/i.test(name) && !config.disableAzureStackCloud);

describe('the disk driver', () => {
  test.each(['AzureStackCloud', 'AzurePublicCloud', 'AzureChinaCloud'])(
    'leaves toBeDetached out on a Hub that the config calls %s',
    async (name) => {
      const site = await onSimulated({ kind: 'hub', identity: 'adfs' }, { cloud: { name } });
      const seen = await seenByDriver(site);
      expect(leavesOut(seen)).toEqual([true, true]);
      expect(seen.config).toMatchObject({ tenantId: 'adfs', identitySystem: 'adfs', loadBalancerSku: 'basic' });
      expect(seen.environment).toMatchObject({
        resourceManagerEndpoint: site.cloud.url,
        activeDirectoryEndpoint: `${site.cloud.url}/`,
        tokenAudience: site.cloud.audience,
      });
      expect(seen.authorities).toBe(site.cloud.ca);
    },
  );

  test('leaves it out on any cloud whose profile lacks it, and uses it on the others', async () => {
    const lacking = await onSimulated({ kind: 'public' }, { cloud: { capabilities: { toBeDetached: false } } });
    expect(leavesOut(await seenByDriver(lacking))).toEqual([true, true]);
    expect(leavesOut(await seenByDriver(await onSimulated({ kind: 'public' })))).toEqual([false, false]);
  });

  test.each([...testedMinors, '1.35', '1.40'])('and the controller are pinned for %s', async (minor) => {
    const inputs = { ...(await onAzure()), versions: { kubernetes: `${minor}.1` } };
    const used = Object.values(podsOf(cloudObjects(inputs))).flatMap((pod) => pod.containers.map(({ image }) => image));
    expect(new Set(cloudImages(inputs.spec, minor))).toEqual(new Set(used));
    const tagOf = (name) => used.find((image) => image.includes(name)).split(':v')[1];
    expect(tagOf('cloud-controller-manager').startsWith(minor === '1.40' ? '1.35.' : `${minor}.`)).toBe(true);
    // Those before it may ask Hub for a token with the public cloud's audience.
    expect(compareVersions(tagOf('azuredisk-csi'), '1.31.12')).toBeGreaterThanOrEqual(0);
  });
});

describe('azure.json', () => {
  test("has the config's settings, its own network's names and the owner's tag", async () => {
    const subnetId =
      '/subscriptions/s/resourceGroups/nets/providers/Microsoft.Network/virtualNetworks/mine/subnets/pods';
    const site = await onSimulated(
      { kind: 'hub' },
      { ...hub, tags: { team: 'a,b=c' }, cloudProvider: { cloudProviderRateLimitQPS: 7, tags: 'x=1, y = 2' } },
      { controlPlane: { machine: { subnetId } }, pools: [{ name: 'a', machine: { subnetId, set: 'scaleSet' } }] },
    );
    const { clientId, clientSecret, tenantId } = site.cloud.credentials;
    expect((await seenByDriver(site)).config).toMatchObject({
      ...{ aadClientId: clientId, aadClientSecret: clientSecret, tenantId },
      ...{ vnetResourceGroup: 'nets', vnetName: 'mine', subnetName: 'pods', resourceGroup: 'demo', vmType: 'vmss' },
      ...{ cloudProviderRateLimitQPS: 7, cloudProviderRateLimitBucket: 150, useInstanceMetadata: false },
      tagsMap: { team: 'a,b=c', x: '1', y: '2', [ownerTag]: 'owner-1' },
    });
  });

  test('names a managed identity, or a certificate that the Secret holds', async () => {
    const { config } = await seenByDriver(await onSimulated({ kind: 'public' }, { identity: { managed: true } }));
    expect(config.userAssignedIdentityID).toMatch(/resourceGroups\/demo\/.*\/userAssignedIdentities\/./);
    expect(Object.keys(config).filter((key) => key.startsWith('aad'))).toEqual([]);

    const folder = mkdtempSync(join(tmpdir(), 'slipway-'));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const [certificateFile, privateKeyFile] = ['c.pem', 'k.pem'].map((name) => join(folder, name));
    const request = ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-subj', '/CN=test'];
    execFileSync('openssl', [...request, '-out', certificateFile, '-keyout', privateKeyFile], { stdio: 'pipe' });
    const identity = { clientId: 'other', certificateFile, privateKeyFile };
    const seen = await seenByDriver(await onSimulated({ kind: 'hub' }, { ...hub, identity }));
    expect(seen.at(seen.config.aadClientCertPath)).toMatch(/BEGIN CERTIFICATE.*BEGIN PRIVATE KEY/s);
  });

  test("keeps the principal that came from the variables, whatever a later operator's are", async () => {
    const { secretWith } = await onSimulated({ kind: 'hub' }, { ...hub, identity: {} });
    await expect(secretWith().files({}, task)).rejects.toMatchObject({ code: 'no-cluster-identity', kind: 'config' });
    const first = await secretWith({ AZURE_CLIENT_ID: 'one', AZURE_CLIENT_SECRET: 'first-secret' }).files({}, task);
    expect(first['azure.json']).toContain('first-secret');
    for (const env of [{}, { AZURE_CLIENT_ID: 'two', AZURE_CLIENT_SECRET: 'second-secret' }])
      expect(await secretWith(env).files(first, task)).toEqual(first);
  });
});

describe('the manifests', () => {
  const defaultsIn = ({ agent, cloud }) =>
    [...agent, ...cloud]
      .filter(({ metadata }) => metadata.annotations?.['storageclass.kubernetes.io/is-default-class'] === 'true')
      .map(({ metadata }) => metadata.name);
  const manifestsOf = async (inputs) => {
    const assets = new Assets(undefined, inputs);
    return assets.settling(() => manifestsToApply(assets));
  };

  test('hold no secret, and mount it only on control planes', async () => {
    const identity = { clientId: 'id', clientSecret: 'very-Secret-42' };
    for (const azure of [{ identity }, { ...hub, identity }]) {
      const manifests = await manifestsOf(
        await onAzure(azure, { proxy: { https: 'http://me:very-Secret-42@proxy.test' } }),
      );
      expect(JSON.stringify(manifests)).not.toContain('very-Secret-42');
      const pods = Object.entries(podsOf(manifests.cloud));
      const holders = pods.filter(([, pod]) => JSON.stringify(pod).includes('azure-cloud-provider'));
      expect(holders.map(([, { nodeSelector }]) => nodeSelector)).toEqual(
        Array(2).fill({ 'node-role.kubernetes.io/control-plane': '' }),
      );
      // One of the two sets each Node up.
      const { args } = podsOf(manifests.cloud)['cloud-controller-manager'].containers[0];
      const hasNodeManager = pods.some(([name]) => name === 'cloud-node-manager');
      expect([hasNodeManager, args.join().includes('-cloud-node')]).toEqual(Array(2).fill(!azure.cloud));
      expect(defaultsIn(manifests)).toEqual(['default']);
    }
  });

  test("follow the config's add-ons and pod network", async () => {
    const cloudController = { image: 'own.test/ccm:v1', flags: { v: '4', note: '$(HOME)' } };
    const inputs = await onAzure({
      ...hub,
      podNetwork: 'overlay',
      addons: { cloudController, diskDriver: { enabled: false } },
    });
    const manifests = await manifestsOf(inputs);
    expect(cloudImages(inputs.spec, '1.34')).toEqual(['own.test/ccm:v1']);
    expect(defaultsIn(manifests)).toEqual(['standard']);
    const argsOf = (objects) => podsOf(objects)['cloud-controller-manager'].containers[0].args;
    expect(argsOf(manifests.cloud)).toEqual(
      expect.arrayContaining(['--v=4', '--note=$$(HOME)', '--configure-cloud-routes=false']),
    );
    expect(argsOf(cloudObjects(await onAzure()))).toContain('--configure-cloud-routes=true');
  });

  test('are applied again with a new pool, which azure.json may have to name', async () => {
    const [before, after] = [
      await onAzure(),
      await onAzure({}, { pools: [{ name: 'a', machine: { set: 'scaleSet' } }] }),
    ];
    expect((await differences(before, after)).map(({ type }) => type)).toContain('addons');
  });

  test('are not in a rehearsal', async () => {
    const config = { provider: { azure: { ...hub, identity: { clientId: 'id', clientSecret: 'very-Secret-42' } } } };
    const { spec } = await loadSpec({ config }, { overrides: { provider: 'embedded' }, checkHost: false });
    const manifests = await manifestsOf(await inputsFor(spec));
    expect([manifests.cloud, cloudImages(spec, '1.34'), defaultsIn(manifests)]).toEqual([[], [], ['standard']]);
  });

  test('are warned of when neither the bundle nor a mirror has their images', async () => {
    const warningsFor = async (config, extraImages) => {
      const events = [];
      warnOfUnbundled((await onAzure(hub, config)).spec, { version: '1.34.3', extraImages }, (event) =>
        events.push(event.message),
      );
      return events;
    };
    const [controller, ...rest] = cloudImages((await onAzure(hub)).spec, '1.34');
    expect(await warningsFor({}, undefined)).toEqual([]);
    expect(await warningsFor({}, [{ names: rest }])).toEqual([expect.stringMatching(`: ${controller}$`)]);
    expect(await warningsFor({ mirrors: [{ source: 'mcr.microsoft.com', mirrors: ['mirror.test'] }] }, [])).toEqual([]);
  });
});

describe.each(['hub', 'public'])('data disks on %s', (kind) => {
  const attach = (disks) => disks.map(({ id }, lun) => ({ lun, createOption: 'Attach', managedDisk: { id } }));
  async function open() {
    const site = await onSimulated({ kind }, kind === 'hub' ? hub : {});
    return { ...site, group: await sampleGroup(site.cloud), disks: azureDataDisks(site.open) };
  }

  test.each(['VM', 'instance'])("one is detached from a %s in this cloud's way, and the other stays", async (sort) => {
    const { cloud, group, disks } = await open();
    const [one, other] = [await group.addDisk('One'), await group.addDisk('other')];
    const machine =
      sort === 'VM'
        ? await group.addVm('vm')
        : (await cloud.arm('GET', `${(await group.addScaleSet('set', 1)).id}/virtualMachines`)).value[0];
    const body = { location: cloud.location, properties: { storageProfile: { dataDisks: attach([one, other]) } } };
    await cloud.arm(sort === 'VM' ? 'PATCH' : 'PUT', machine.id, body);
    const [id, holder] = [one.id.toLowerCase(), disks.machineOf(`azure://${machine.id}`)];
    expect(await disks.describe(id, task)).toMatchObject({
      name: 'One',
      holders: [{ id: holder }],
      reservedAs: undefined,
    });

    await disks.detach(id, holder, task);
    await disks.detach(id, holder, task);
    expect(cloud.writes().map(({ body }) => JSON.stringify(body).includes('"toBeDetached":true'))).toEqual([
      kind === 'public',
    ]);
    expect((await disks.describe(other.id.toLowerCase(), task)).holders).toHaveLength(1);
    await disks.remove(id, task);
    await disks.remove(id, task);
    expect(await disks.describe(id, task)).toBeUndefined();
  });

  test('a disk that is attached while a detach is throttled stays attached', async () => {
    const { cloud, group, disks } = await open();
    const [one, late] = [await group.addDisk('one'), await group.addDisk('late')];
    const vm = await group.addVm('vm', { dataDisks: attach([one]) });
    cloud.fail({ method: 'PATCH', status: 429 });
    const body = { properties: { storageProfile: { dataDisks: attach([one, late]) } } };
    const attached = cloud.nextRequest({ method: 'PATCH' }).then(() => cloud.arm('PATCH', vm.id, body));
    await Promise.all([disks.detach(one.id.toLowerCase(), vm.id.toLowerCase(), task), attached]);
    expect((await cloud.arm('GET', vm.id)).properties.storageProfile.dataDisks.map(({ name }) => name)).toEqual([
      'late',
    ]);
  });

  test("a machine's own are reserved, and what is no managed disk is never asked for", async () => {
    const { cloud, group, disks } = await open();
    const vm = await group.addVm('vm', { dataDisks: [{ lun: 0, createOption: 'Empty', diskSizeGB: 8, name: 'born' }] });
    for (const id of [
      vm.id.toLowerCase(),
      'https://store.blob.test/vhds/a.vhd',
      `${group.idOf('Compute/disks/a')}/../..`.toLowerCase(),
    ])
      await expect(disks.remove(id, task)).rejects.toMatchObject({ code: 'not-managed-disk' });
    expect(cloud.requests).toEqual([]);

    await group.addDisk('pool-data', { tags: { [ownerTag]: 'owner-1' } });
    await group.addDisk('Master-0-EtcdDisk');
    const names = [vm.properties.storageProfile.osDisk.name, 'master-0-etcddisk', 'born', 'pool-data'];
    const roles = names.map(
      async (name) => (await disks.describe(group.idOf(`Compute/disks/${name}`).toLowerCase(), task)).reservedAs,
    );
    expect(await Promise.all(roles)).toEqual([
      'an OS disk',
      "etcd's disk",
      ...Array(2).fill('one that was made with its machine'),
    ]);
  });
});
