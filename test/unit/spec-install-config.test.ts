import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { rootCertificates } from 'node:tls';
import { fileURLToPath } from 'node:url';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { toYaml } from '../../src/base/yaml.ts';
import { inspectConfig, loadSpec } from '../../src/spec/load.ts';
import { withoutSecrets } from '../../src/spec/redact.ts';
import { placed, useScratch } from './spec-helpers.ts';

const scratch = useScratch();

const base = { apiVersion: 'v1', baseDomain: 'example.com', metadata: { name: 'lab' }, platform: { none: {} } };
const asValidate = { tolerates: ['needed-to-create'] };
const specOf = async (fields: object) => (await loadSpec({ config: { ...base, ...fields } })).spec;
const key = `ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI${'A'.repeat(43)}`;
const pullSecret = '{"auths":{"r.example":{"auth":"hunter2"}}}';
const azure = { region: 'r', baseDomainResourceGroupName: 'g' };
const stack = { ...azure, cloudName: 'AzureStackCloud', armEndpoint: 'https://arm.example' };
const topology = {
  datacenter: 'dc',
  computeCluster: '/dc/host/c',
  datastore: '/dc/datastore/d',
  networks: ['n'],
  template: 't',
};
const vsphere = {
  apiVIPs: ['192.0.2.5'],
  vcenters: [{ server: 'vc', user: 'u', password: 'hunter2', datacenters: ['dc'] }],
  failureDomains: [{ name: 'a', region: 'r', zone: 'z', server: 'vc', topology }],
  defaultMachinePlatform: { cpus: 2, osDisk: { diskSizeGB: 50 } },
};
const full = {
  ...base,
  platform: { vsphere },
  controlPlane: { replicas: 2, architecture: 'amd64', platform: { vsphere: { cpus: 8 } } },
  compute: [{ name: 'worker', replicas: 4 }],
  networking: {
    machineNetwork: [{ cidr: '192.0.2.0/24' }],
    clusterNetwork: [
      { cidr: '10.128.0.0/14', hostPrefix: 22 },
      { cidr: 'fd01::/48', hostPrefix: 64 },
    ],
    serviceNetwork: ['172.30.0.0/16', 'fd02::/112'],
  },
  proxy: { httpProxy: 'http://me:hunter2@proxy:3128', noProxy: '.corp, 10.0.0.0/8' },
  pullSecret,
  sshKey: `${key} a\n\n${key} b\n`,
  additionalTrustBundle: `${rootCertificates[0]}\n`,
  imageDigestSources: [{ source: 'quay.io', mirrors: ['m.example/quay'] }],
  imageContentSources: [{ source: 'ghcr.io', mirrors: ['m.example/ghcr'] }],
};

async function expectReadsBack(spec) {
  const printed = withoutSecrets(spec).spec;
  expect((await loadSpec({ file: await scratch.write(toYaml(printed)) }, asValidate)).spec).toEqual(printed);
}

test("the least config gets the installer's defaults, and no warning", async () => {
  expect(await loadSpec({ config: base })).toMatchObject({
    warnings: [],
    spec: {
      provider: { none: { baseDomain: 'example.com', publish: 'External' } },
      controlPlane: { count: 3 },
      pools: [{ name: 'worker', count: 3 }],
      networking: {
        apiServer: { endpoint: 'api.lab.example.com', extraNames: ['api-int.lab.example.com'] },
        podSubnet: '10.128.0.0/14',
        serviceSubnet: '172.30.0.0/16',
      },
      flags: { controllerManager: { 'node-cidr-mask-size': '23' } },
    },
  });
});

test('each field is carried over', async () => {
  const spec = await specOf(full);
  expect(spec).toMatchObject({
    provider: { vsphere: { server: 'vc', user: 'u', password: 'hunter2', failureDomains: [topology] } },
    architecture: 'amd64',
    controlPlane: { count: 2, machine: { cpus: 8, osDisk: { sizeGB: 50 } } },
    pools: [{ count: 4, machine: { cpus: 2 } }],
    networking: { ipFamily: 'dual', machineSubnets: ['192.0.2.0/24'], apiServer: { virtualAddress: '192.0.2.5' } },
    flags: { controllerManager: { 'node-cidr-mask-size-ipv4': '22', 'node-cidr-mask-size-ipv6': '64' } },
    proxy: { http: full.proxy.httpProxy, noProxy: ['.corp', '10.0.0.0/8'] },
    pullSecret,
    sshKeys: [`${key} a`, `${key} b`],
    trustBundle: full.additionalTrustBundle,
    mirrors: [...full.imageDigestSources, ...full.imageContentSources],
  });
  await expectReadsBack(spec);
});

test('older spellings mean the same', async () => {
  const [machines, pods, services] = ['192.0.2.0/24', '10.4.0.0/16', '10.5.0.0/16'];
  const older = {
    machineCIDR: machines,
    clusterNetworks: [{ cidr: pods, hostSubnetLength: 7 }],
    serviceCIDR: services,
    type: 'Calico',
  };
  const present = {
    machineNetwork: [{ cidr: machines }],
    clusterNetwork: [{ cidr: pods, hostPrefix: 25 }],
    serviceNetwork: [services],
    networkType: 'Calico',
  };
  expect(await specOf({ networking: older })).toEqual(await specOf({ networking: present }));
});

test("the user's balancer keeps its own address", async () => {
  const spec = await specOf({
    platform: { baremetal: { apiVIP: '192.0.2.5', loadBalancer: { type: 'UserManaged' } } },
  });
  expect(spec.networking.apiServer.endpointAddress).toBe('192.0.2.5');
  expect(spec.networking.apiServer.virtualAddress).toBeUndefined();
});

test('scrubbed secrets are left out with a warning', async () => {
  const scrubbed = { pullSecret: '{"auths": ...}', sshKey: 'ssh-ed25519 AAAA...', additionalTrustBundle: '<CA>' };
  const { spec, warnings } = await loadSpec({ config: { ...base, ...scrubbed } });
  expect(spec).toEqual(await specOf({}));
  expect(warnings.map(({ path }) => path).sort()).toEqual(Object.keys(scrubbed).sort());
});

test("a rehearsal gets none of the platform's credentials", async () => {
  const config = { ...full, pullSecret: undefined };
  const { spec } = await loadSpec({ config }, { overrides: { provider: 'embedded' } });
  expect(spec).toMatchObject({ name: 'lab-rehearsal', controlPlane: { count: 2 }, networking: { ipFamily: 'dual' } });
  expect(JSON.stringify(spec)).not.toMatch(/hunter2|192\.0\.2\.|"api\.lab/);
  await expectReadsBack(spec);
});

test.each([
  [{ platform: { openstack: {} } }, 'unsupported-platform platform.openstack'],
  [{ platform: {} }, 'missing-field platform'],
  [{ platform: { none: {}, aws: {} } }, 'invalid-value platform'],
  [{ platform: { aws: {} } }, 'missing-field platform.aws.region'],
  [{ platform: { aws: { region: 'eu-west-1', hostedZone: 'Z' } } }, 'invalid-value platform.aws.hostedZone'],
  [{ platform: { azure: { region: 'r' } } }, 'missing-field platform.azure.baseDomainResourceGroupName'],
  [{ platform: { azure: { ...azure, armEndpoint: 'x' } } }, 'invalid-value platform.azure.armEndpoint'],
  [
    { platform: { azure: { ...azure, outboundType: 'UserDefinedRouting' } } },
    'invalid-value platform.azure.outboundType',
  ],
  [{ platform: { azure: { ...stack, userTags: { a: 'b' } } } }, 'invalid-value platform.azure.userTags'],
  [{ platform: { azure: stack }, credentialsMode: 'Mint' }, 'invalid-value platform.azure.cloudName'],
  [
    { platform: { gcp: { projectID: 'project', region: 'us-east1', network: 'n', computeSubnet: 's' } } },
    'missing-field platform.gcp.controlPlaneSubnet',
  ],
  [
    { platform: { vsphere: { vcenter: 'v', username: 'u', datacenter: 'd' } } },
    'missing-field platform.vsphere.defaultDatastore',
  ],
  [{ platform: { baremetal: {} } }, 'missing-field platform.baremetal.apiVIPs'],
  [{ platform: { baremetal: { apiVips: ['x'] } } }, 'invalid-address platform.baremetal.apiVips[0]'],
  [
    { platform: { vsphere }, networking: { machineCIDR: '10.0.0.0/16' } },
    'invalid-address platform.vsphere.apiVIPs[0]',
  ],
  [{ networking: { machineCIDR: '10.128.0.0/16' } }, 'overlapping-subnets networking.machineCIDR'],
  [
    { networking: { clusterNetwork: [{ cidr: '10.4.0.0/22', hostPrefix: 23 }] } },
    'subnet-too-small networking.clusterNetwork[0]',
  ],
  [{ controlPlane: { replicas: 0 } }, 'invalid-count controlPlane.replicas'],
  [{ controlPlane: { architecture: 's390x' } }, 'invalid-value controlPlane.architecture'],
  [{ compute: [{ platform: { aws: {} } }] }, 'invalid-value compute[0].platform.aws'],
  [{ bootstrapInPlace: { installationDisk: '/dev/vda' } }, 'invalid-value bootstrapInPlace'],
  [{ arbiter: { replicas: 1 } }, 'unsupported-field arbiter'],
  [{ sshKey: '-----BEGIN OPENSSH PRIVATE KEY-----\nhunter2\n' }, 'invalid-ssh-key sshKey'],
  [{ proxy: { httpsProxy: 'me:hunter2@proxy' } }, 'invalid-proxy proxy.httpsProxy'],
  ...['/', '?', '#', '\\'].map((mark) => [
    { proxy: { httpProxy: `http://me:1234${mark}hunter2@proxy` } },
    'invalid-proxy proxy.httpProxy',
  ]),
  [{ pulSecret: pullSecret }, 'unknown-field pulSecret'],
  [{ BaseDomain: 'other.com' }, 'duplicate-key BaseDomain'],
])('%j is refused with %s', async (fields, expected) => {
  const { problems } = await inspectConfig({ config: { ...base, ...fields } });
  const errors = problems.filter(({ severity }) => severity === 'error');
  expect(errors.map(({ code, path }) => `${code} ${path}`)).toEqual([expected]);
  expect(JSON.stringify(problems)).not.toContain('hunter2');
});

test.each([
  [{ serviceCIDR: '10.128.0.0/16' }, 'serviceCIDR 10.128.0.0/16 overlaps clusterNetwork 10.128.0.0/14'],
  [{ clusterNetwork: [{ cidr: '10.4.0.0/16', hostPrefix: 30 }] }, 'hostPrefix must be'],
])("the error for %j has the user's names", async (networking, words) => {
  const { problems } = await inspectConfig({ config: { ...base, networking } });
  expect(problems).toMatchObject([{ message: expect.stringContaining(words) }]);
});

test("problems lie on the user's lines, in the user's spelling", async () => {
  const text =
    'apiVersion: v1\nbasedomain: a.b\nMetadata:\n  Name: A_B\nplatform:\n  none:\nCompute:\n- Replicas: -1\nFIPS: true\n';
  expect(placed((await inspectConfig({ file: await scratch.write(text) })).problems)).toEqual([
    '4:9 invalid-name Metadata.Name',
    '8:13 invalid-count Compute[0].Replicas',
    '9:1 no-effect FIPS',
  ]);
});

test.each([
  'pullSecret: {{ secret }}',
  "sshKey: '{{ lookup('file', key) }}'",
  '{% if proxy %}\nfips: true\n{% endif %}',
])('a file with %j is refused as a template', async (line) => {
  const { problems } = await inspectConfig({ file: await scratch.write(`${toYaml(base)}${line}\n`) });
  expect(problems).toMatchObject([{ severity: 'error', message: expect.stringContaining('template') }]);
});

const settings = { seed: 1, numRuns: 25 };

/** A copy in which `change` has had its way with each field. */
function mapped(value, change) {
  if (Array.isArray(value)) return value.map((item) => mapped(item, change));
  if (typeof value !== 'object') return value;
  return Object.fromEntries(Object.entries(value).map(([name, item]) => change(name, mapped(item, change))));
}

test('the letter case of keys changes nothing', async () => {
  const expected = await specOf(full);
  const property = fc.asyncProperty(fc.infiniteStream(fc.boolean()), async (coins) => {
    const recased = (name) =>
      name.replace(/./g, (letter) => (coins.next().value ? letter.toUpperCase() : letter.toLowerCase()));
    const config = mapped(full, (name, item) => [recased(name), item]);
    expect((await loadSpec({ config })).spec).toEqual(expected);
  });
  await fc.assert(property, settings);
});

test('a damaged config is refused with no secret shown, or else converts to one that reads back', async () => {
  let fields = 0;
  mapped(full, (name, item) => [name, fields++ && item]);
  const junk = fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.constantFrom(undefined, '', 0, 1, [], {}, [null], '::/0'));
  const provider = fc.constantFrom(undefined, 'embedded');
  const property = fc.asyncProperty(fc.nat(fields - 1), junk, provider, async (target, value, provider) => {
    let index = 0;
    const config = mapped(full, (name, item) => [name, index++ === target ? value : item]);
    const { spec, problems } = await inspectConfig({ config }, { overrides: { provider } });
    expect(JSON.stringify(problems)).not.toContain('hunter2');
    if (spec) await expectReadsBack(spec);
  });
  await fc.assert(property, { ...settings, numRuns: 100 });
});

/** Files from public projects. They lie beside the checkout, if anywhere. */
const corpus = fileURLToPath(new URL('../../../shared/corpus/install-config', import.meta.url));

const refused = {
  'azure-betara-adv-azure-upi-install.yaml': ['23:11 invalid-subnet networking.machineNetwork[0].cidr'],
  'sno-ryanmillerc-sno-bootstrap.yaml': ['10:9 invalid-name metadata.name'],
};

test.skipIf(!existsSync(corpus))(
  'each file of the corpus converts and rehearses, or is refused for its fault',
  async () => {
    for (const name of readdirSync(corpus).filter((file) => file.endsWith('.yaml'))) {
      for (const provider of [undefined, 'embedded']) {
        const { spec, problems } = await inspectConfig(
          { file: join(corpus, name) },
          { ...asValidate, overrides: { provider } },
        );
        expect(placed(problems.filter(({ severity }) => severity === 'error')), name).toEqual(refused[name] ?? []);
        if (spec) await expectReadsBack(spec);
      }
    }
  },
);
