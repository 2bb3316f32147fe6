import { execFileSync } from 'node:child_process';
import { X509Certificate } from 'node:crypto';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { issue, makeAuthority } from '../../src/assets/x509.ts';
import { isJsonObject, type Json, type JsonObject } from '../../src/base/json.ts';
import { planCluster } from '../../src/operations/apply/plan.ts';
import { asAskedOf, refusalsOf } from '../../src/operations/apply/refusals.ts';
import { fieldAt, parseSet, withAssignments } from '../../src/spec/assignments.ts';
import { azureMachine, azureSettings } from '../../src/spec/azure.ts';
import { azureAccessOf, modelWithoutSecrets } from '../../src/spec/formats/vlabs/access.ts';
import { inspectConfig, type LoadOptions, loadSpec } from '../../src/spec/load.ts';
import { nodesOf } from '../../src/spec/nodes.ts';
import { machineOrigin } from '../../src/spec/providers.ts';
import { withoutSecrets } from '../../src/spec/redact.ts';
import { storedSpec } from '../../src/spec/stored.ts';
import { modelFields } from '../support/manual/model-reference.ts';
import { placed, useScratch } from './spec-helpers.ts';

const root = fileURLToPath(new URL('../..', import.meta.url));
const exampleFile = join(root, 'examples/azure-stack-hub.json');
const hub: JsonObject = JSON.parse(readFileSync(exampleFile, 'utf8'));
const small: JsonObject = {
  apiVersion: 'vlabs',
  properties: {
    masterProfile: { dnsPrefix: 'demo', count: 1, vmSize: 'Standard_D2_v3' },
    agentPoolProfiles: [{ name: 'pool', count: 2, vmSize: 'Standard_D2_v3' }],
  },
};
const K = 'orchestratorProfile.kubernetesConfig';
const subnet = '/subscriptions/s/resourceGroups/g/providers/Microsoft.Network/virtualNetworks/v/subnets/n';
const converting: LoadOptions = { checkVersion: false, tolerates: ['refused-field', 'windows-pool'] };
const scratch = useScratch();

const load = (...set: string[]) => loadSpec({ config: small }, { overrides: { set } });
const problemsOf = async (config: JsonObject, options: LoadOptions) =>
  (await inspectConfig({ config }, options)).problems.map(
    ({ severity, code, path }) => `${severity} ${code} ${path.replace('properties.', '').replace(K, 'K')}`,
  );

test('the example becomes a cluster on a Hub', async () => {
  const { spec, warnings } = await loadSpec({ file: exampleFile });
  expect(warnings).toEqual([]);
  expect(machineOrigin(spec)).toBe('cloud');
  expect(azureSettings(spec)).toMatchObject({
    cloud: { name: 'AzureStackCloud', portalUrl: 'https://portal.local.hub.example.com/', identitySystem: 'adfs' },
    location: 'local',
    resourceGroup: 'plant',
    podNetwork: 'routed',
    identity: { managed: false },
    cloudProvider: { useInstanceMetadata: false, cloudProviderRateLimitQPS: 50 },
  });
  expect(spec).toMatchObject({
    name: 'plant',
    controlPlane: { count: 3 },
    pools: [
      { name: 'line', count: 2, labels: { agentpool: 'line', tier: 'control' }, machine: { set: 'availabilitySet' } },
    ],
    networking: { nodeSubnet: '10.240.0.0/16', serviceSubnet: '10.0.0.0/16' },
    flags: { kubelet: { 'max-pods': '60' }, controllerManager: { 'node-monitor-grace-period': '2m' } },
  });
});

test('every mistake is reported at once, at its line, in its own spelling', async () => {
  const file = await scratch.write(`{ "apiVersion": "vlabs", "properties": {
  "MasterProfile": { "dnsPrefix": "a", "count": 7, "vmsize": "D 2" },
  "agentPoolProfiles": [
    { "name": "one", "count": "many", "vmSize": "D2", "osDiskSize": 30 },
    { "name": "two", "count": 1, "OSDiskSizeGb": 99999, "availabilityProfile": "Set" }
  ] } }`);
  const { problems } = await inspectConfig({ file });
  expect(placed(problems).map((one) => one.replace('properties.', ''))).toEqual([
    '2:35 invalid-name MasterProfile.dnsPrefix',
    '2:49 invalid-count MasterProfile.count',
    '2:62 invalid-name MasterProfile.vmsize',
    '4:31 wrong-type agentPoolProfiles[0].count',
    '4:55 unknown-field agentPoolProfiles[0].osDiskSize',
    '5:5 missing-field agentPoolProfiles[1].vmSize',
    '5:50 invalid-value agentPoolProfiles[1].OSDiskSizeGb',
    '5:80 invalid-value agentPoolProfiles[1].availabilityProfile',
  ]);
});

test.each([
  ['masterProfile.dnsPrefix=', 'error missing-field masterProfile.dnsPrefix'],
  ['customCloudProfile.portalURL=', 'error missing-field customCloudProfile.portalURL'],
  ['customCloudProfile.portalURL=http://portal.a.b', 'error invalid-url customCloudProfile.portalURL'],
  ['orchestratorProfile.orchestratorRelease=1.24', 'error unsupported-version orchestratorProfile.orchestratorRelease'],
  [
    'orchestratorProfile.orchestratorRelease=1.33,orchestratorProfile.orchestratorVersion=1.34.3',
    'error invalid-value orchestratorProfile.orchestratorVersion',
  ],
  ['agentPoolProfiles[0].osType=Windows', 'error windows-pool agentPoolProfiles[0].osType'],
  ['masterProfile.cosmosEtcd=true', 'error refused-field masterProfile.cosmosEtcd'],
  ['featureFlags.enableIPv6DualStack=true', 'error refused-field featureFlags.enableIPv6DualStack'],
  ['aadProfile.serverAppID=app', 'error refused-field aadProfile'],
  [`masterProfile.vnetSubnetID=${subnet}`, 'error missing-field agentPoolProfiles[0].vnetSubnetID'],
  [`agentPoolProfiles[0].vnetSubnetID=${subnet}/../x`, 'error invalid-id agentPoolProfiles[0].vnetSubnetID'],
  ['masterProfile.distro=ubunut-22.04', 'error invalid-value masterProfile.distro'],
  ['masterProfile.distro=aks-ubuntu-16.04', 'warning replaced masterProfile.distro'],
  [`${K}.kubernetesImageBase=k8s.gcr.io/`, 'warning no-effect K.kubernetesImageBase'],
  [`${K}.dnsServiceIP=10.0.0.53`, 'warning replaced K.dnsServiceIP'],
  [`${K}.addons[0].name=tiller`, 'warning no-effect K.addons[0]'],
  [
    `${K}.controllerManagerConfig.--pod-eviction-timeout=5m`,
    'warning removed-flag K.controllerManagerConfig.--pod-eviction-timeout',
  ],
  [`${K}.kubeletConfig.--cloud-provider=azure`, 'warning own-flag K.kubeletConfig.--cloud-provider'],
  [
    `${K}.apiServerConfig.--audit-policy-file=/etc/a.yaml`,
    'warning flag-needs-file K.apiServerConfig.--audit-policy-file',
  ],
  [
    `agentPoolProfiles[0].kubernetesConfig.maxPods=9`,
    'warning no-effect agentPoolProfiles[0].kubernetesConfig.maxPods',
  ],
])('%s', async (set, problem) => {
  expect(await problemsOf(small, { overrides: { set: [set] } })).toEqual([problem]);
});

test('a version that is too old names the nearest, and a Windows pool itself', async () => {
  const set = ['orchestratorProfile.orchestratorRelease=1.24,agentPoolProfiles[0].osType=windows'];
  const { problems } = await inspectConfig({ config: small }, { overrides: { set, provider: 'embedded' } });
  expect(problems.map(({ message }) => message).join()).toMatch(
    /The pool "pool" is for Windows.*nearest that works is 1.29/,
  );
  const { spec } = await loadSpec({ config: small }, { ...converting, overrides: { set } });
  expect(spec.pools.map((pool) => azureMachine(pool).os)).toEqual(['windows']);
});

test('flags are judged by the version that is chosen', async () => {
  const set = [`${K}.kubeletConfig.--keep-terminated-pod-volumes=false,${K}.kubeletConfig.--from-the-future=1`];
  const flagsAt = async (kubernetes: string) =>
    Object.keys((await loadSpec({ config: small }, { overrides: { set, kubernetes } })).spec.flags.kubelet);
  expect(await flagsAt('1.30')).toEqual(['keep-terminated-pod-volumes']);
  expect(await flagsAt('1.31.4')).toEqual([]);
  expect(await flagsAt('1.35')).toEqual(['from-the-future']);
});

test('lists in flags lose what is gone, and labels and taints become fields', async () => {
  const own = 'agentPoolProfiles[0].kubernetesConfig.kubeletConfig';
  const { spec } = await load(
    `${K}.apiServerConfig.--feature-gates="PodSecurity=true,KubeletPSI=true"`,
    `${K}.apiServerConfig.--enable-admission-plugins="PodSecurityPolicy,AlwaysPullImages"`,
    `${K}.kubeletConfig.--node-labels=site=north,${own}.--max-pods=20,${own}.--register-with-taints=gpu=yes:NoSchedule`,
  );
  expect(spec.flags.apiServer).toEqual({
    'feature-gates': 'KubeletPSI=true',
    'enable-admission-plugins': 'NodeRestriction,AlwaysPullImages',
  });
  expect(spec.controlPlane.labels).toEqual({ site: 'north' });
  expect(spec.pools[0]).toMatchObject({
    labels: { site: 'north' },
    taints: [{ key: 'gpu', value: 'yes', effect: 'NoSchedule' }],
    kubeadmPatches: [{ kind: 'JoinConfiguration', nodeRegistration: { kubeletExtraArgs: { 'max-pods': '20' } } }],
  });
});

test('the location tells the cloud, and any custom one is a Hub', async () => {
  const cloudOf = async (...set: string[]) => azureSettings((await load(...set)).spec).cloud.name;
  expect(await cloudOf('location=West Europe')).toBe('AzurePublicCloud');
  expect(await cloudOf('location=usgovvirginia')).toBe('AzureUSGovernmentCloud');
  const environment = 'customCloudProfile.environment';
  expect(await cloudOf(`${environment}.name=Ours,${environment}.resourceManagerEndpoint=https://arm.test/`)).toBe(
    'AzureStackCloud',
  );
  const config = withAssignments(small, [{ path: ['customCloudProfile'], value: null }]);
  expect(azureAccessOf(config).cloud.name).toBe('AzurePublicCloud');
});

test('pools whose names differ by a number get nodes of different names', async () => {
  const { spec } = await load(
    'agentPoolProfiles[1].name=pool2,agentPoolProfiles[1].count=1,agentPoolProfiles[1].vmSize=D2',
  );
  expect(nodesOf(storedSpec.parse(spec)).map(({ name }) => name)).toEqual([
    'demo-control-plane',
    'demo-pool',
    'demo-pool2',
    'demo-pool2-1',
  ]);
});

describe('the table of fates', () => {
  const pathOf = (path: string) => path.replaceAll('[]', '[0]').replace('*', 'any');
  const setAt = (model: JsonObject, path: string, value: Json) =>
    withAssignments(
      model,
      parseSet(`${pathOf(path)}=`).map((one) => ({ ...one, value })),
    );
  const fields = modelFields();

  test('what is not honoured is reported, and changes nothing', async () => {
    const others = fields.filter(({ fate, path }) => fate.kind !== 'honoured' && path.startsWith('properties.'));
    const base = setAt(hub, `properties.${K}.addons[].name`, 'coredns');
    const config = others.reduce((model, { path }) => setAt(model, path, 'x'), base);
    const { spec, warnings } = await loadSpec({ config }, converting);
    expect(spec).toEqual((await loadSpec({ config: hub })).spec);
    for (const { path, fate } of others) {
      const warning = warnings.find((one) =>
        `${pathOf(path)}.`.replace(/\[0\]/g, '.').startsWith(`${one.path.replace(/\[0\]/g, '.')}.`),
      );
      expect(warning?.code, path).toBe(fate.kind === 'refused' ? 'refused-field' : 'no-effect');
    }
  });

  test('what is honoured reaches the spec, or is said not to', async () => {
    const set = [
      'agentPoolProfiles[0].scaleSetPriority=Spot,agentPoolProfiles[0].availabilityProfile=VirtualMachineScaleSets',
      'agentPoolProfiles[0].diskSizesGB[0]=9,aadProfile.serverAppID=s,aadProfile.tenantID=t,masterProfile.distro=any',
      ...['Publisher', 'Offer', 'Sku'].map(
        (key) => `customCloudProfile.azureEnvironmentSpecConfig.osImageConfig.any.image${key}=i`,
      ),
      `${K}.addons[0].name=coredns`,
    ];
    const base = setAt(withAssignments(hub, set), `properties.${K}.kubeletConfig`, {});
    const outcome = async (config: JsonObject) => {
      const { spec, problems } = await inspectConfig({ config }, converting);
      return problems.some(({ code }) => code === 'wrong-type') ? undefined : JSON.stringify([spec, problems]);
    };
    const before = await outcome(base);
    for (const { path } of fields.filter(({ fate }) => fate.kind === 'honoured')) {
      let differs = false;
      for (const value of [true, false, 3, '7', { k: 'v' }, ['2'], [5]] as Json[]) {
        differs ||= ![undefined, before].includes(await outcome(setAt(base, path, value)));
      }
      expect.soft(differs, path).toBe(true);
    }
  });
});

describe('secrets', () => {
  test('the client secret is in the spec, and neither in what is shown nor in a model that is written back', async () => {
    const config = withAssignments(hub, [
      'servicePrincipalProfile.Secret="s3,cret",windowsProfile.adminPassword=s3,windowsProfile.adminUsername=a',
      `certificateProfile.etcdPeerPrivateKeys[0]=s3,${K}.kubeletConfig.--anonymous-auth=kept`,
    ]);
    const { spec, warnings } = await loadSpec({ config });
    expect(azureSettings(spec).identity.clientSecret).toBe('s3,cret');
    expect(JSON.stringify([withoutSecrets(spec), warnings, modelWithoutSecrets(config)])).not.toContain('s3');
    expect(JSON.stringify(modelWithoutSecrets(config))).toContain('kept');
  });

  test("the model's RSA authority is checked, signs, and stays out of a rehearsal", async () => {
    const [key, cert] = [scratch.path('ca.key'), scratch.path('ca.crt')];
    execFileSync(
      'openssl',
      ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-subj', '/CN=ca', '-keyout', key, '-out', cert],
      { stdio: 'ignore' },
    );
    const [keyPem, certPem] = [readFileSync(key, 'utf8'), readFileSync(cert, 'utf8')];
    const withKey = (caPrivateKey: string) =>
      withAssignments(small, [{ path: ['certificateProfile'], value: { caCertificate: certPem, caPrivateKey } }]);
    const { spec } = await loadSpec({ config: withKey(keyPem) });
    expect(spec.certificateAuthority).toEqual({ certificate: certPem, privateKey: keyPem });
    expect(withoutSecrets(spec).leftOut).toEqual(['certificateAuthority']);
    const leaf = await issue({ commonName: 'x', usages: ['client'] }, { certPem, keyPem });
    const [issued, authority] = [new X509Certificate(leaf.certPem), new X509Certificate(certPem)];
    expect([issued.checkIssued(authority), issued.verify(authority.publicKey)]).toEqual([true, true]);
    const rehearsed = await loadSpec({ config: withKey(keyPem) }, { overrides: { provider: 'embedded' } });
    expect(rehearsed.spec.certificateAuthority).toBeUndefined();
    for (const wrong of [(await makeAuthority('other')).keyPem, 'no key']) {
      expect(await problemsOf(withKey(wrong), {})).toEqual([
        'error invalid-certificate certificateProfile.caPrivateKey',
      ]);
    }
    expect(await problemsOf(withKey(''), {})).toEqual(['error missing-field certificateProfile.caPrivateKey']);
  });
});

test('a rehearsal keeps nodes and flags, and lists what it leaves out', async () => {
  const set = ['servicePrincipalProfile.secret=s3cret'];
  const { spec, warnings } = await loadSpec({ file: exampleFile }, { overrides: { provider: 'embedded', set } });
  expect(spec).toMatchObject({
    name: 'plant-rehearsal',
    provider: 'embedded',
    flags: { kubelet: { 'max-pods': '60' } },
  });
  expect(JSON.stringify(spec)).not.toContain('s3cret');
  expect(warnings.map(({ code, path }) => `${code} ${path.replace('properties.', '').replace(K, 'K')}`)).toEqual(
    [
      'properties',
      'K.networkPlugin',
      'K.useInstanceMetadata',
      'customCloudProfile',
      'masterProfile',
      'agentPoolProfiles[0]',
    ].map((path) => `not-rehearsed ${path}`),
  );
});

describe("Azure's settings in a slipway config", () => {
  test.each([
    [{ provider: { azure: { locaton: 'x' } } }, 'error unknown-field provider.azure.locaton'],
    [{ name: 'c' }, 'error invalid-name name'],
    [{ controlPlane: { machine: { set: 'scaleSet' } } }, 'error invalid-value controlPlane.machine.set'],
    [{ pools: [{ machine: { spot: {} } }] }, 'error invalid-value pools[0].machine.spot'],
    [
      { provider: { azure: { addressSpace: '10.128.0.0/9' } } },
      'error overlapping-subnets provider.azure.addressSpace',
    ],
    [{ provider: { azure: { addressSpace: '10.1.0.0/16' } } }, 'error invalid-subnet provider.azure.addressSpace'],
    [{ networking: { apiServer: { endpoint: 'a.test' } } }, 'error invalid-endpoint networking.apiServer.endpoint'],
  ])('%j', async (config, problem) => {
    expect(await problemsOf({ provider: 'azure', ...config }, {})).toEqual([problem]);
  });

  test('overrides are laid over them', async () => {
    const azure = { resourceGroup: 'Kube-RG', location: undefined, cloud: { identitySystem: 'entra' } };
    const { spec } = await loadSpec({ config: hub }, { overrides: { azure } });
    expect(azureSettings(spec)).toMatchObject({
      resourceGroup: 'Kube-RG',
      location: 'local',
      cloud: { name: 'AzureStackCloud', identitySystem: 'entra' },
    });
  });
});

test('a model that is applied again keeps what flags gave its cluster', async () => {
  const principal = (id: string, secret = '') => [
    `servicePrincipalProfile.clientId=${id},servicePrincipalProfile.secret=${secret}`,
  ];
  const specOf = async (overrides: LoadOptions['overrides']) => (await loadSpec({ config: hub }, { overrides })).spec;
  const stored = await specOf({ set: principal('one', 'old'), azure: { subscriptionId: 's', resourceGroup: 'g' } });
  const asked = async (overrides: LoadOptions['overrides']) => asAskedOf(stored, await specOf(overrides), '1.34.3');
  expect(await asked({})).toEqual(stored);
  expect(await asked({ set: principal('one') })).toEqual(stored);
  expect(azureSettings(await asked({ set: principal('two') })).identity).toEqual({ managed: false, clientId: 'two' });
  const moved = await asked({ azure: { resourceGroup: 'other' } });
  expect(refusalsOf(stored, moved, '1.34.3').map(({ code }) => code)).toEqual(['fixed-field']);
});

describe('--set', () => {
  test.each([
    '',
    'a',
    'a=1,secret',
    'a="secret',
    'a..b=secret',
    'a[x]=secret',
    '__proto__.a=secret',
    'apiVersion.a=secret',
    'agentPoolProfiles[2].name=secret',
  ])('%j is a mistake that shows no value', (text) => {
    expect(() => withAssignments(small, [text])).toThrow(
      expect.objectContaining({ code: 'invalid-set', message: expect.not.stringContaining('secret') }),
    );
  });

  test("a value that it gave is not placed on the file's line", async () => {
    const { problems } = await inspectConfig({ file: exampleFile }, { overrides: { set: ['MASTERPROFILE.Count=9'] } });
    expect(placed(problems)).toEqual(['null:null invalid-count properties.masterProfile.count']);
  });
});

describe('properties', () => {
  const seeded = { seed: 6, numRuns: 60 };
  const recase = (value: Json, flips: boolean[], isFree = false): Json => {
    if (Array.isArray(value)) return value.map((item) => recase(item, flips));
    if (!isJsonObject(value) || isFree) return value;
    const spell = (key: string) =>
      [...key]
        .map((letter, index) =>
          flips[(index + key.length) % flips.length] ? letter.toUpperCase() : letter.toLowerCase(),
        )
        .join('');
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [
        spell(key),
        recase(item, flips, /Labels|(kubelet|Manager)Config/.test(key)),
      ]),
    );
  };

  test('the case of keys changes nothing', async () => {
    const { spec } = await loadSpec({ config: hub });
    const property = fc.asyncProperty(fc.array(fc.boolean(), { minLength: 1 }), async (flips) => {
      expect((await loadSpec({ config: recase(hub, flips) })).spec).toEqual(spec);
    });
    await fc.assert(property, seeded);
  });

  test('any value in any field gives problems, or a spec that reads back as itself', async () => {
    const paths = modelFields()
      .filter(({ fate }) => fate.kind === 'honoured')
      .flatMap(({ path, section }) => [path, section || path]);
    const property = fc.asyncProperty(
      fc.constantFrom(...paths),
      fc.oneof(fc.string(), fc.jsonValue({ maxDepth: 2 })),
      async (path, value) => {
        const [{ path: at = [] } = {}] = parseSet(`${path.replaceAll('[]', '[0]')}=`);
        const config = withAssignments(hub, [{ path: at, value: JSON.parse(JSON.stringify(value)) }]);
        azureAccessOf(config);
        const { spec, problems } = await inspectConfig({ config });
        if (spec) expect((await loadSpec({ config: JSON.parse(JSON.stringify(spec)) })).spec).toEqual(spec);
        else expect(problems).not.toEqual([]);
      },
    );
    await fc.assert(property, { ...seeded, numRuns: 150 });
  });

  test('quoted text comes back from --set as it went in', () => {
    const text = fc.string({ unit: 'binary' }).filter((value) => !value.includes("'"));
    const property = fc.property(text, text, (first, second) => {
      const model = withAssignments(small, [`a.b='${first}',c[0]='${second}'`]);
      expect([fieldAt(model, 'PROPERTIES', 'A', 'b'), fieldAt(model, 'properties', 'c', 0)]).toEqual([first, second]);
    });
    fc.assert(property, seeded);
  });
});

const corpus = join(root, '../shared/corpus/vlabs');

test.skipIf(!existsSync(corpus))(
  "aks-engine's own examples convert once their blanks are filled, and the Linux ones plan",
  async () => {
    const names = readdirSync(corpus).filter((name) => name.endsWith('.json'));
    expect(names).toHaveLength(150);
    for (const name of names) {
      const file = join(corpus, name);
      const isHub = readFileSync(file, 'utf8').includes('portalURL');
      const set = [
        'masterProfile.dnsPrefix=demo',
        ...(isHub ? ['customCloudProfile.portalURL=https://portal.local.hub.test/'] : []),
      ];
      const { spec, problems } = await inspectConfig({ file }, { ...converting, overrides: { set } });
      expect(
        problems.filter(({ severity }) => severity === 'error'),
        name,
      ).toEqual([]);
      if (!spec) continue;
      const env = { SLIPWAY_OFFLINE: '1', SLIPWAY_HOME: scratch.path('home'), SLIPWAY_CACHE: scratch.path('cache') };
      const options = { config: file, kubernetes: '1.34', overrides: { set }, env };
      if (spec.pools.some((pool) => azureMachine(pool).os === 'windows')) {
        await expect(planCluster(options), name).rejects.toMatchObject({ code: 'invalid-config' });
        continue;
      }
      const machines = (await planCluster(options)).changes.filter(({ type }) => type === 'machine');
      expect(machines, name).toHaveLength(nodesOf(spec).length);
    }
  },
);
