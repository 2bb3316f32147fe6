import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { cloudImages, cloudObjects } from '../../src/assets/cloud/addons.ts';
import { Assets } from '../../src/assets/graph.ts';
import { clusterConfiguration } from '../../src/assets/kubeadm.ts';
import { editableManifests, manifestsToApply } from '../../src/assets/manifests.ts';
import { topologyOf } from '../../src/assets/topology.ts';
import { awsMachine, awsSettings } from '../../src/spec/aws.ts';
import { awsSecretFiles } from '../../src/spec/aws-integration.ts';
import { podRouting } from '../../src/spec/cloud.ts';
import { gcpMachine, gcpSettings } from '../../src/spec/gcp.ts';
import { gcpSecretFiles } from '../../src/spec/gcp-integration.ts';
import { awsHardware } from '../../src/spec/hardware/aws.ts';
import { gcpHardware } from '../../src/spec/hardware/gcp.ts';
import { inspectConfig, loadSpec } from '../../src/spec/load.ts';
import { machineOrigin } from '../../src/spec/providers.ts';
import { withoutSecrets } from '../../src/spec/redact.ts';
import { storedSpec } from '../../src/spec/stored.ts';
import { inputsFor } from './asset-helpers.ts';
import { header, placed, useScratch } from './spec-helpers.ts';

vi.mock('../../src/base/resources.ts', () => import('../support/built-resources.ts'));

const scratch = useScratch();

const least = { aws: { region: 'eu-west-1' }, gcp: { project: 'my-project', region: 'europe-west4' } };
const on =
  (cloud) =>
  (settings = {}, machine = undefined, rest = {}) => ({
    name: 'shop',
    provider: { [cloud]: { ...least[cloud], ...settings } },
    pools: [machine ? { machine } : {}],
    ...rest,
  });
const [aws, gcp] = [on('aws'), on('gcp')];
const specOf = async (config, overrides = {}) => (await loadSpec({ config }, { overrides })).spec;

const full = {
  aws: aws(
    {
      subnets: ['subnet-1', 'subnet-2'],
      baseDomain: 'example.com',
      hostedZone: 'Z1',
      allowedRanges: { ssh: ['192.0.2.0/24'] },
      serviceEndpoints: { ec2: 'https://ec2.example.com' },
      tags: { team: 'a b' },
    },
    {
      type: 'g5.12xlarge',
      image: 'ami-1',
      zones: ['eu-west-1b'],
      rootVolume: { iops: 4000, kmsKey: 'arn:aws:kms:eu-west-1:111122223333:key/k' },
      metadataService: { tokens: 'optional' },
      instanceProfile: 'mine',
      securityGroups: ['sg-1'],
      spot: { maxPrice: 0.5 },
    },
  ),
  gcp: gcp(
    {
      network: { name: 'net', project: 'host-project', controlPlaneSubnet: 'a', computeSubnet: 'b' },
      publish: 'internal',
      serviceEndpoints: { compute: 'https://compute.example.com/' },
      labels: { team: 'web' },
    },
    {
      type: 'n1-standard-8',
      accelerators: [{ type: 'nvidia-tesla-t4', count: 2 }],
      osDisk: { kmsKey: 'projects/my-project/locations/global/keyRings/r/cryptoKeys/k' },
      serviceAccount: 'me@my-project.iam.gserviceaccount.com',
      networkTags: ['web'],
      spot: true,
    },
  ),
};

describe.each(['aws', 'gcp'])('on %s', (cloud) => {
  test('slipway makes the machines, and a tunnel carries the pods', async () => {
    const { spec, warnings } = await loadSpec({ config: on(cloud)() });
    expect([warnings, machineOrigin(spec), podRouting(spec), spec.architecture]).toEqual([
      [],
      'cloud',
      'tunnel',
      'amd64',
    ]);
  });

  test('every setting is printed, reads back, and survives the folder', async () => {
    const { spec, warnings } = await loadSpec({ config: full[cloud] });
    expect(warnings).toEqual([]);
    expect(spec).toMatchObject({ ...full[cloud], pools: [{ ...full[cloud].pools[0], devices: ['nvidia'] }] });
    expect(withoutSecrets(spec)).toEqual({ spec, leftOut: [] });
    expect(await specOf(storedSpec.parse(JSON.parse(JSON.stringify(spec))))).toEqual(spec);
  });

  test("with an endpoint of the user's, the machines are the user's, whatever the settings", async () => {
    const provider = { [cloud]: { region: 'r', userTags: { a: 'b' }, baseDomain: 'example.com', publish: 'External' } };
    const spec = await specOf({ provider, networking: { apiServer: { endpoint: 'api.example.com' } } });
    expect([machineOrigin(spec), spec.provider]).toEqual(['self-booting', provider]);
  });

  test('a rehearsal has stand-ins for the GPUs, and nothing of the cloud', async () => {
    const spec = await specOf(full[cloud], { provider: 'embedded', simulateDevices: true });
    expect(spec).toMatchObject({ name: 'shop-rehearsal', pools: [{ simulate: cloud === 'aws' ? 4 : 2 }] });
    expect(JSON.stringify(spec)).not.toMatch(/west|example\.com|machine"/);
    expect(cloudImages(spec, '1.34.3')).toEqual([]);
  });

  test("the API's certificate has its names under the base domain", async () => {
    const { apiServer } = clusterConfiguration(await inputsFor(on(cloud)({ baseDomain: 'example.com' })));
    expect(apiServer.certSANs).toEqual(expect.arrayContaining(['api.shop.example.com', 'api-int.shop.example.com']));
  });

  test("the manifests' files stay as staged when the API gets its addresses, and what is applied has those", async () => {
    const staged = await inputsFor(full[cloud]);
    const addresses = {
      api: 'inside.test',
      public: { name: 'outside.test' },
      nodes: { 'shop-control-plane': '10.9.0.5' },
    };
    const spec = { ...staged.spec, addresses };
    const made = { ...staged, spec, topology: topologyOf(spec) };
    for (const { make } of editableManifests) expect(await make(made)).toBe(await make(staged));
    const assets = new Assets(undefined, made);
    const { addons, agent, cloud: ofCloud, devices } = await assets.settling(() => manifestsToApply(assets));
    for (const text of [addons, agent, ofCloud, devices].map((objects) => JSON.stringify(objects))) {
      expect(text).not.toContain('slipway.invalid');
    }
    for (const objects of [addons, agent, ofCloud]) expect(JSON.stringify(objects)).toContain('inside.test');
    expect(JSON.stringify(agent)).toContain('outside.test');
  });

  test('the images that a bundle gets are those of the manifests', async () => {
    for (const enabled of [true, false]) {
      const inputs = await inputsFor(on(cloud)({ addons: { diskDriver: { enabled } } }));
      const used = cloudObjects(inputs).flatMap(({ spec }) => spec?.template?.spec.containers ?? []);
      expect(new Set(used.map(({ image }) => image))).toEqual(new Set(cloudImages(inputs.spec, '1.34.3')));
      expect(used).toHaveLength(enabled ? 7 : 1);
    }
  });

  test('a damaged config is refused, or gives a spec that reads back', async () => {
    const paths = (value, at = []) =>
      typeof value === 'object'
        ? Object.keys(value).flatMap((key) => [[...at, key], ...paths(value[key], [...at, key])])
        : [];
    const junk = fc.oneof(fc.jsonValue({ maxDepth: 1 }), fc.constantFrom('', 0, [], {}, [null], '::/0'));
    const property = fc.asyncProperty(fc.constantFrom(...paths(full[cloud])), junk, async (path, value) => {
      const config = structuredClone(full[cloud]);
      path.slice(0, -1).reduce((part, key) => part[key], config)[path.at(-1)] = value;
      const { spec } = await inspectConfig({ config });
      if (spec) expect(await specOf(spec)).toEqual(spec);
    });
    await fc.assert(property, { seed: 1, numRuns: 100 });
  });
});

test("an arm64 type sets the architecture and the others' default type", async () => {
  const [one, other] = [
    await specOf(aws({}, { type: 'C7GN.large' })),
    await specOf(gcp({}, { type: 'c4a-standard-4' })),
  ];
  expect([one.architecture, awsMachine(one.controlPlane).type, awsMachine(one.pools[0]).type]).toEqual([
    'arm64',
    'm6g.large',
    'c7gn.large',
  ]);
  expect([other.architecture, gcpMachine(other.controlPlane).type]).toEqual(['arm64', 't2a-standard-2']);
  expect(gcpMachine(other.pools[0]).osDisk.type).toBe('hyperdisk-balanced');
});

test('the accessors fill in what follows from other fields', async () => {
  const onAws = await specOf(
    aws({}, { rootVolume: { type: 'gp2', iops: 100 } }, { networking: { nodeSubnet: '10.1.0.0/16' } }),
  );
  expect(awsSettings(onAws)).toMatchObject({ vpcRange: '10.1.0.0/16', names: undefined });
  expect(awsMachine(onAws.pools[0]).rootVolume).toEqual({ type: 'gp2', sizeGB: 64 });
  const onGcp = await specOf(
    gcp({ network: { name: 'n', controlPlaneSubnet: 'a', computeSubnet: 'a' } }, { spot: true }),
  );
  expect(gcpSettings(onGcp).network.project).toBe('my-project');
  expect([onGcp.controlPlane, onGcp.pools[0]].map((group) => gcpMachine(group).onHostMaintenance)).toEqual([
    'migrate',
    'terminate',
  ]);
});

const manyTags = Object.fromEntries(Array.from({ length: 41 }, (_, index) => [`t${index}`, '']));

test.each([
  [{ provider: 'aws' }, 'error missing-field aws.region'],
  [aws({ region: 'Ireland' }), 'error invalid-name aws.region'],
  [aws({ zones: ['eu-west-10a'] }), 'error invalid-zone aws.zones[0]'],
  [aws({ zones: ['eu-west-1a'] }, { zones: ['eu-west-1b'] }), 'error invalid-zone machine.zones[0]'],
  [aws({ zones: ['eu-west-1a'], subnets: ['subnet-1'] }), 'warning no-effect aws.zones'],
  [aws({ subnets: ['subnet-1', 'subnet-1'] }), 'error invalid-id aws.subnets[1]'],
  [aws({ hostedZone: 'Z1', baseDomain: 'a.b' }), 'error invalid-value aws.hostedZone'],
  [aws({ dns: 'user' }), 'warning no-effect aws.dns'],
  [aws({ allowedRanges: { ssh: [] } }), 'error invalid-value aws.allowedRanges.ssh'],
  [aws({ allowedRanges: { api: ['::/0'] } }), 'error invalid-subnet aws.allowedRanges.api[0]'],
  [aws({ serviceEndpoints: { ec2: 'http://ec2.example.com' } }), 'error invalid-url aws.serviceEndpoints.ec2'],
  [aws({ serviceEndpoints: { ec2: 'https://me:hunter2@a.b' } }), 'error invalid-url aws.serviceEndpoints.ec2'],
  [aws({ serviceEndpoints: { s3: 'http://127.0.0.1:1' } }), 'warning no-effect aws.serviceEndpoints.s3'],
  [aws({ tags: { 'slipway/cluster': 'x' } }), 'error invalid-tag aws.tags["slipway/cluster"]'],
  [aws({ tags: manyTags }), 'error invalid-tag aws.tags'],
  [aws({}, { securityGroups: ['sg-1'] }), 'error invalid-value machine.securityGroups'],
  [aws({}, { rootVolume: { type: 'io1' } }), 'error missing-field machine.rootVolume.iops'],
  [aws({}, { rootVolume: { type: 'gp2', throughput: 200 } }), 'warning no-effect machine.rootVolume.throughput'],
  [aws({}, { type: 'm6g.large' }, { architecture: 'amd64' }), 'error invalid-value machine.type'],
  [aws({}, { type: 'p5.48xlarge' }), 'warning driver-unfit machine.type'],
  [aws({}, undefined, { pools: [{ devices: ['nvidia'] }] }), 'error device-unavailable pools[0].devices[0]'],
  [aws({}, undefined, { controlPlane: { machine: { spot: {} } } }), 'error invalid-value controlPlane.machine.spot'],
  [aws({}, undefined, { networking: { nodeSubnet: '10.0.0.0/15' } }), 'error subnet-too-large networking.nodeSubnet'],
  [aws({}, undefined, { networking: { ipFamily: 'dual' } }), 'error refused-field networking.ipFamily'],
  [gcp({ project: undefined }), 'error missing-field gcp.project'],
  [gcp({}, undefined, { pools: [] }), 'warning no-internal-balancers pools'],
  [gcp({}, undefined, { name: 'a.b' }), 'error invalid-name name'],
  [gcp({ zones: ['us-east1-b'] }), 'error invalid-zone gcp.zones[0]'],
  [gcp({ network: { name: 'n', computeSubnet: 's' } }), 'error missing-field gcp.network.controlPlaneSubnet'],
  [gcp({ labels: { Team: 'a' } }), 'error invalid-tag gcp.labels.Team'],
  [gcp({}, { accelerators: [{ type: 'nvidia-l4' }] }), 'error invalid-value machine.accelerators'],
  [gcp({}, { type: 'n4-standard-2', osDisk: { type: 'pd-ssd' } }), 'error invalid-value machine.osDisk.type'],
  [gcp({}, { type: 'g2-standard-4', onHostMaintenance: 'migrate' }), 'error invalid-value machine.onHostMaintenance'],
  [gcp({}, { shielded: { vtpm: false } }), 'error invalid-value machine.shielded.vtpm'],
])('case %#: %j gets %s', async (config, expected) => {
  const { problems } = await inspectConfig({ config });
  const short = (path) => path.replace(/^provider\.|^pools\[0\]\.(?=machine)/, '');
  expect(problems.map(({ severity, code, path }) => `${severity} ${code} ${short(path)}`)).toEqual([expected]);
  expect(JSON.stringify(problems)).not.toContain('hunter2');
});

test('a fault after a wrong item of a list is reported at its own line', async () => {
  const file = await scratch.write(
    `${header}provider:\n  aws:\n    region: eu-west-1\n    zones:\n    - a\n    - us-east-1a\n`,
  );
  expect(placed((await inspectConfig({ file })).problems)).toEqual([
    '7:7 invalid-zone provider.aws.zones[0]',
    '8:7 invalid-zone provider.aws.zones[1]',
  ]);
});

test.each(
  [
    [awsHardware, 'G4DN.12XLarge', 'amd64', { model: 'T4', count: 4 }],
    [awsHardware, 'g5.16xlarge', 'amd64', { model: 'A10G', count: 1 }],
    [awsHardware, 'g5g.metal', 'arm64', { model: 'T4G', count: 2 }],
    [awsHardware, 'gr6.4xlarge', 'amd64', { model: 'L4', count: 1 }],
    [awsHardware, 'p6-b200.48xlarge', 'amd64', { model: 'B200', count: 8 }],
    [awsHardware, 'p6e-gb200.36xlarge', 'arm64', { model: 'GB200', count: 4 }],
    [awsHardware, 'g9z.large', 'amd64', {}],
    [awsHardware, 'g4ad.xlarge', 'amd64', undefined],
    [awsHardware, 'inf2.xlarge', 'amd64', undefined],
    [awsHardware, 'a1.large', 'arm64', undefined],
    [awsHardware, 'im4gn.large', 'arm64', undefined],
    [awsHardware, 'm7i-flex.large', 'amd64', undefined],
    [awsHardware, 'u-6tb1.metal', 'amd64', undefined],
    [gcpHardware, 'A2-HighGPU-4g', 'amd64', { model: 'A100', count: 4 }],
    [gcpHardware, 'a3-ultragpu-8g', 'amd64', { model: 'H200', count: 8 }],
    [gcpHardware, 'a4x-highgpu-4g', 'arm64', { model: 'GB200', count: 4 }],
    [gcpHardware, 'g2-standard-32', 'amd64', { model: 'L4', count: 1 }],
    [gcpHardware, 'g2-standard-48', 'amd64', { model: 'L4', count: 4 }],
    [gcpHardware, 'g1-small', 'amd64', undefined],
    [gcpHardware, 't2d-standard-1', 'amd64', undefined],
    [gcpHardware, 't2a-standard-1', 'arm64', undefined],
  ].map(([hardware, type, ...rest]) => [type, hardware, ...rest]),
)('the type %s', (type, hardware, architecture, nvidia) => {
  const found = hardware(type, {});
  expect([found.architecture, found.has.nvidia, 'nvidia' in found.lacks]).toEqual([architecture, nvidia, !nvidia]);
});

test("the controllers' config names the cluster, its network and its endpoints", async () => {
  const ofAws = awsSecretFiles(await specOf(full.aws), 'shop-1');
  expect(ofAws).toMatchObject({ CLUSTER_ID: 'shop-1', DISK_TAGS: 'team=a b' });
  expect(ofAws['cloud.conf']).toMatch(/^\[Global\]\nRegion = "eu-west-1"\nKubernetesClusterID = "shop-1"\n/);
  expect(ofAws['cloud.conf']).toContain('Service = "EC2"\nRegion = "eu-west-1"\nURL = "https://ec2.example.com"');
  const names = { network: 'net', subnet: 'b', nodeTag: 'shop-1-node', ownerLabels: { owner: 'shop-1' } };
  const ofGcp = gcpSecretFiles(await specOf(full.gcp), names);
  expect(ofGcp.DISK_TAGS).toBe('team=web,owner=shop-1');
  expect(ofGcp['cloud.conf'].split('\n')).toEqual(
    expect.arrayContaining([
      'network-project-id = "host-project"',
      'node-tags = "shop-1-node"',
      'api-endpoint = "https://compute.example.com/compute/v1/"',
    ]),
  );
});
