import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { parse } from 'yaml';
import { cloudImages, cloudObjects } from '../../src/assets/cloud/addons.ts';
import { bareMetalOf, bmcLogin } from '../../src/spec/baremetal.ts';
import { cloudInitNetwork } from '../../src/spec/host-network.ts';
import { withKeptSettings } from '../../src/spec/kept.ts';
import { inspectConfig, loadSpec } from '../../src/spec/load.ts';
import { nodesOf } from '../../src/spec/nodes.ts';
import { machineOrigin } from '../../src/spec/providers.ts';
import { withoutSecrets } from '../../src/spec/redact.ts';
import { storedSpec } from '../../src/spec/stored.ts';
import { vspherePlacement } from '../../src/spec/vsphere.ts';
import { vsphereSecretFiles } from '../../src/spec/vsphere-integration.ts';
import { inputsFor } from './asset-helpers.ts';
import { useScratch } from './spec-helpers.ts';

vi.mock('../../src/base/resources.ts', () => import('../support/built-resources.ts'));

const scratch = useScratch();
const password = 'hunter2';
const specOf = async (config, options = {}) => (await loadSpec({ config }, options)).spec;

const domain = { datacenter: 'dc', computeCluster: 'c', datastore: 'd', networks: ['n'] };
const zoned = (name, more = {}) => ({ ...domain, name, region: 'r', zone: name, ...more });
const at = (last, more = {}) => ({ addresses: [`192.0.2.${last}/24`], ...more });
const vsphere = (settings = {}, rest = {}) => ({
  provider: { vsphere: { server: 'vc', template: 't', failureDomains: [domain], ...settings } },
  ...rest,
});
const sized = (machine) => vsphere({}, { pools: [{ machine }] });

const osImage = { url: 'https://files.test/os.raw', sha256: 'a'.repeat(64) };
const host = (number, more = {}) => ({ name: `m${number}`, bootMACAddress: `02:00:00:00:00:0${number}`, ...more });
const metal = (hosts, rest = {}, settings = {}) => ({
  provider: { baremetal: { osImage, hosts, ...settings } },
  ...rest,
});
const withBmc = (bmc, more = {}) => metal([host(1, { bmc, ...more })]);
const ipv4 = { address: [{ ip: '192.0.2.14', 'prefix-length': 24 }] };
const linked = (interfaces, more = {}) => metal([host(1, { networkConfig: { interfaces, ...more } })]);
const route = (more) => ({
  routes: {
    config: [{ destination: '0.0.0.0/0', 'next-hop-interface': 'e0', 'next-hop-address': '192.0.2.1', ...more }],
  },
});
const virtual = (api, ...ingress) => ({
  networking: { apiServer: { virtualAddress: api }, ingress: { virtualAddresses: ingress } },
});

const withBmcs = (...addresses) => metal(addresses.map((address, index) => host(index + 1, { bmc: { address } })));
const leased = (more) => ({ name: 'e1', ipv4: { dhcp: true }, ...more });
const bootPort = { 'mac-address': host(1).bootMACAddress };
const twoVCenters = {
  otherVCenters: [{ server: 'far' }],
  failureDomains: [domain, { ...domain, name: 'b', server: 'far' }].map((one) => ({ name: 'a', ...one })),
};

const bonded = {
  interfaces: [
    {
      name: 'bond0',
      type: 'bond',
      'link-aggregation': { mode: '802.3ad', port: ['e0', 'e1'], options: { miimon: 100 } },
    },
    { name: 'bond0.7', type: 'vlan', vlan: { 'base-iface': 'bond0', id: 7 }, ipv4 },
  ],
  ...route({ 'next-hop-interface': 'bond0.7' }),
};

const full = {
  vsphere: vsphere(
    {
      user: 'me',
      password,
      otherVCenters: [{ server: 'far', port: 8443, password }],
      failureDomains: [zoned('a'), zoned('b', { server: 'far', template: 'other' })],
      hosts: [{ role: 'control-plane', failureDomain: 'b', network: at(11, { gateway: '192.0.2.1' }) }],
    },
    {
      pools: [{ count: 2, machine: { cpus: 8, dataDisks: [{ name: 'x', sizeGB: 9 }] } }],
      ...virtual('192.0.2.5', '192.0.2.6'),
    },
  ),
  baremetal: metal(
    [
      host(1, { role: 'control-plane', bmc: { address: 'ipmi://bmc', username: 'me', password }, network: at(11) }),
      host(2, { role: 'worker', rootDeviceHints: { rotational: false }, networkConfig: bonded }),
      host(3, { role: 'worker' }),
    ],
    virtual('192.0.2.5', '192.0.2.6'),
  ),
};

const installConfig = (platform, rest = {}) => ({
  apiVersion: 'v1',
  baseDomain: 'example.com',
  metadata: { name: 'lab' },
  controlPlane: { replicas: 1 },
  compute: [{ replicas: 0 }],
  platform,
  ...rest,
});
const vips = { apiVIPs: ['192.0.2.5'], ingressVIPs: ['192.0.2.6'] };
const upi = { vCenter: 'vc', username: 'me', password, datacenter: 'dc', defaultDatastore: 'd' };
const flat = (more = {}) =>
  installConfig({ vsphere: { ...vips, ...upi, cluster: 'c', network: 'n', template: 't', ...more } });
const listed = (topology = {}, more = {}, rest = {}) =>
  installConfig(
    {
      vsphere: {
        ...vips,
        vcenters: [{ server: 'vc', user: 'me', password, datacenters: ['dc'] }],
        failureDomains: ['a', 'b'].map((name) => ({
          name,
          region: 'r',
          zone: name,
          server: 'vc',
          topology: { ...domain, template: 't', ...(name === 'a' && topology) },
        })),
        ...more,
      },
    },
    rest,
  );
const racked = (one = {}, more = {}) =>
  installConfig({
    baremetal: {
      ...vips,
      clusterOSImage: `${osImage.url}?sha256=${osImage.sha256}`,
      hosts: [host(1, { role: 'master', bmc: { address: 'ipmi://bmc', username: 'me', password }, ...one })],
      ...more,
    },
  });

describe.each([
  ['vsphere', full.vsphere],
  ['baremetal', full.baremetal],
  ["vSphere's flat install-config", flat()],
  ["vSphere's install-config", listed()],
  ["bare metal's install-config", racked()],
])('%s', (_, config) => {
  test('slipway makes the machines, and the spec prints without its passwords and reads back', async () => {
    const { spec, warnings } = await loadSpec({ config });
    expect([warnings, machineOrigin(spec)]).toEqual([[], 'cloud']);
    expect(spec.networking).toMatchObject(virtual('192.0.2.5', '192.0.2.6').networking);
    expect(await specOf(storedSpec.parse(JSON.parse(JSON.stringify(spec))))).toEqual(spec);
    const printed = withoutSecrets(spec).spec;
    expect(JSON.stringify(printed)).not.toContain(password);
    expect(withKeptSettings(await specOf(printed), spec)).toEqual(spec);
  });

  test('a rehearsal has the same nodes, and nothing of the site', async () => {
    const [real, spec] = [await specOf(config), await specOf(config, { overrides: { provider: 'embedded' } })];
    expect(nodesOf(spec).map(({ pool }) => pool)).toEqual(nodesOf(real).map(({ pool }) => pool));
    expect(JSON.stringify(spec)).not.toMatch(/hunter2|192\.0\.2\.|bmc|machine"/);
  });

  test('a damaged config is refused with no password shown, or gives a spec that reads back', async () => {
    const paths = (value, above = []) =>
      typeof value === 'object'
        ? Object.keys(value).flatMap((key) => [[...above, key], ...paths(value[key], [...above, key])])
        : [];
    const junk = fc.oneof(fc.jsonValue({ maxDepth: 1 }), fc.constantFrom(undefined, '', 0, [], {}, [null], '::/0'));
    const property = fc.asyncProperty(fc.constantFrom(...paths(config)), junk, async (path, value) => {
      const damaged = JSON.parse(JSON.stringify(config));
      path.slice(0, -1).reduce((part, key) => part[key], damaged)[path.at(-1)] = value;
      const { spec, problems } = await inspectConfig({ config: damaged });
      expect(JSON.stringify(problems)).not.toContain(password);
      if (spec) expect(await specOf(spec)).toEqual(spec);
    });
    await fc.assert(property, { seed: 1, numRuns: 30 });
  });
});

test.each([flat(), listed(), racked()])('install-config %# keeps no password if the user boots', async (config) => {
  const spec = await specOf(config, { userProvisioned: true });
  expect(machineOrigin(spec)).toBe('self-booting');
  expect(JSON.stringify(spec)).not.toContain(password);
});

test('a password is kept only for the same server and user', async () => {
  const stored = await specOf(vsphere({ user: 'me', password }));
  for (const changed of [{ user: 'me', server: 'other' }, { user: 'you' }, { user: 'me', passwordVariable: 'P' }]) {
    expect(JSON.stringify(withKeptSettings(await specOf(vsphere(changed)), stored))).not.toContain(password);
  }
});

test("a BMC's password is in the config, a file or the environment", async () => {
  const env = { BMC_USERNAME: 'me', BMC_PASSWORD: 'usual', OWN: 'named' };
  const loginWith = async (fields, variables = env) =>
    bmcLogin('m1', bareMetalOf(await specOf(withBmc({ address: 'bmc', ...fields }))).hosts[0].bmc, variables);
  const passwordFile = await scratch.write('in a file\r\n', 'password');
  const logins = await Promise.all(
    [{ password }, { passwordFile }, { passwordVariable: 'OWN' }, {}].map((one) => loginWith(one)),
  );
  expect(logins.map((login) => login.password)).toEqual([password, 'in a file', 'named', 'usual']);
  await expect(loginWith({ passwordVariable: 'UNSET' })).rejects.toMatchObject({ code: 'no-credentials' });
});

test("vSphere's nodes take failure domains in turn, unless their host names one", async () => {
  const spec = await specOf(full.vsphere);
  const places = nodesOf(spec).map((node) => vspherePlacement(spec, node));
  expect(places.map(({ failureDomain: { server, template }, address }) => [server, template, address])).toEqual([
    ['far', 'other', '192.0.2.11'],
    ['vc', 't', undefined],
    ['far', 'other', undefined],
  ]);
});

test('hosts with no role fill the groups in order, and the rest are spares', async () => {
  const spec = await specOf(
    metal(
      [1, 2, 3, 4].map((one) => host(one)),
      { pools: [{ name: 'a' }, { name: 'b' }] },
    ),
  );
  expect(nodesOf(spec).map(({ name, pool }) => `${name} ${pool}`)).toEqual(['m1 control-plane', 'm2 a', 'm3 b']);
  expect(bareMetalOf(spec).hosts[3].pool).toBe('a');
});

test("nmstate's bonds, VLANs and routes become cloud-init's", async () => {
  const { network, address } = bareMetalOf(await specOf(full.baremetal)).hosts[1];
  expect(address).toBe('192.0.2.14');
  expect(cloudInitNetwork(network)).toMatchObject({
    ethernets: { e0: { dhcp4: false }, e1: { dhcp4: false } },
    bonds: { bond0: { interfaces: ['e0', 'e1'], parameters: { mode: '802.3ad', 'mii-monitor-interval': 100 } } },
    vlans: { 'bond0.7': { id: 7, link: 'bond0', addresses: ['192.0.2.14/24'], routes: [{ via: '192.0.2.1' }] } },
  });
});

test('a lone interface is the boot port, unless there is a provisioning network', async () => {
  const networkConfig = { interfaces: [{ name: 'e0', ipv4 }] };
  const macOf = async (more) =>
    bareMetalOf(await specOf(racked({ networkConfig }, more))).hosts[0].network.links[0].macAddress;
  expect([await macOf({}), await macOf({ provisioningNetworkCIDR: '10.9.0.0/24' })]).toEqual([
    '02:00:00:00:00:01',
    undefined,
  ]);
});

test("an install-config's machines, hosts and hints are carried over, whatever the case of their keys", async () => {
  const networkDevice = { ipaddrs: ['192.0.2.11/24'], gateway: '192.0.2.1' };
  const machine = { CPUs: 6, coresPerSocket: 3, osDisk: { diskSizeGB: 90 }, zones: ['b'] };
  const dataDisks = [{ name: 'x', sizeGiB: 9, provisioningMode: 'EagerlyZeroed' }];
  const config = listed(
    { resourcePool: '/dc/host/c//Resources' },
    { defaultMachinePlatform: { memoryMB: 4096, dataDisks }, Hosts: [{ role: 'control-plane', networkDevice }] },
    { controlPlane: { replicas: 1, platform: { vsphere: machine } } },
  );
  expect(await loadSpec({ config })).toMatchObject({
    warnings: [],
    spec: {
      provider: {
        vsphere: {
          failureDomains: [{ resourcePool: '/dc/host/c/Resources' }, {}],
          hosts: [{ network: at(11, { gateway: '192.0.2.1' }) }],
        },
      },
      controlPlane: {
        machine: {
          cpus: 6,
          coresPerSocket: 3,
          memoryMB: 4096,
          osDisk: { sizeGB: 90 },
          dataDisks: [{ sizeGB: 9, diskType: 'eagerZeroedThick' }],
          zones: ['b'],
        },
      },
    },
  });
  const settings = bareMetalOf(await specOf(racked({ rootdevicehints: { Rotational: false, HCTL: '0:0:0:0' } })));
  expect(settings).toMatchObject({ osImage, hosts: [{ rootDeviceHints: { rotational: false, hctl: '0:0:0:0' } }] });
});

test.each([
  [vsphere({ server: undefined }), 'error missing-field server'],
  [vsphere({ server: `https://me:${password}@vc` }), 'error invalid-name server'],
  [vsphere({ template: undefined }), 'error needed-to-create template'],
  [vsphere({ caFile: '/no/such.pem' }), 'error host-path-not-found caFile'],
  [vsphere({ password, passwordVariable: 'P' }), 'warning no-effect passwordVariable'],
  [vsphere({ otherVCenters: [{ server: 'far' }] }), 'warning no-effect otherVCenters[0].server'],
  [
    vsphere({ failureDomains: [{ ...domain, server: 'far' }, zoned('b', { region: undefined, zone: undefined })] }),
    'error invalid-value failureDomains[0].server',
  ],
  [vsphere({ failureDomains: [domain, domain] }), 'error duplicate-name failureDomains[1].name'],
  [
    vsphere({ failureDomains: [zoned('a'), zoned('b', { zone: undefined })] }),
    'error missing-field failureDomains[1].zone',
  ],
  [vsphere({ failureDomains: [{ ...domain, networks: [] }] }), 'error invalid-value failureDomains[0].networks'],
  [vsphere({ failureDomains: [{ ...domain, folder: '../x' }] }), 'error invalid-path failureDomains[0].folder'],
  [
    vsphere({ hosts: [{ network: at(11, { gateway: '10.0.0.1' }) }] }),
    'error invalid-address hosts[0].network.gateway',
  ],
  [
    vsphere({ hosts: [{ network: { addresses: ['192.0.2.11'] } }] }),
    'error invalid-address hosts[0].network.addresses[0]',
  ],
  [vsphere({ hosts: [{ network: at(11), failureDomain: 'x' }] }), 'error invalid-zone hosts[0].failureDomain'],
  [
    vsphere({ hosts: [{ role: 'worker', network: at(11) }] }, { pools: [{ count: 2 }] }),
    'error needs-hosts pools[0].count',
  ],
  [vsphere({}, { architecture: 'arm64' }), 'error refused-field architecture'],
  [vsphere({}, { controlPlane: { count: 3 } }), 'error missing-endpoint networking.apiServer'],
  [sized({ cpus: 6, coresPerSocket: 4 }), 'error invalid-value pools[0].machine.coresPerSocket'],
  [sized({ memoryMB: 4097 }), 'error invalid-value pools[0].machine.memoryMB'],
  [sized({ zones: ['x'] }), 'error invalid-zone pools[0].machine.zones[0]'],
  [metal([host(1)], {}, { osImage: undefined }), 'error needed-to-create osImage'],
  [metal([host(1)], {}, { osImage: { url: osImage.url } }), 'error missing-field osImage.sha256'],
  [metal([host(1), host(2, { name: 'm1' })]), 'error duplicate-host hosts[1].name'],
  [metal([host(1), host(2, { bootMACAddress: '02-00-00-00-00-01' })]), 'error duplicate-host hosts[1].bootMACAddress'],
  [
    metal([host(1, { bmc: { address: 'b' } }), host(2, { bmc: { address: 'ipmi://b:623' } })]),
    'error duplicate-host hosts[1].bmc.address',
  ],
  [
    metal([host(1, { network: at(11) }), host(2, { network: at(11) })]),
    'error duplicate-host hosts[1].network.addresses[0]',
  ],
  [
    withBmcs('redfish://b/redfish/v1/Systems/1', 'redfish-virtualmedia://b'),
    'error duplicate-host hosts[1].bmc.address',
  ],
  [withBmcs('ipmi://b', 'redfish://b'), 'warning duplicate-host hosts[0].bmc.address'],
  [linked([{ name: 'e0', ...bootPort }, leased()]), 'error needed-to-create hosts[0].networkConfig'],
  [linked([{ name: 'e0' }, leased()]), 'error needed-to-create hosts[0].networkConfig'],
  [linked([leased({ identifier: 'name' })]), 'error needed-to-create hosts[0].networkConfig'],
  [vsphere(twoVCenters), 'warning missing-field failureDomains'],
  [metal([host(1)], { pools: [{}] }), 'error needs-hosts pools[0].count'],
  [metal([host(1, { bootMACAddress: 'x' })]), 'error invalid-address hosts[0].bootMACAddress'],
  [
    metal([host(1, { network: at(5) })], virtual('192.0.2.5')),
    'error invalid-endpoint networking.apiServer.virtualAddress',
  ],
  [
    metal([host(1, { network: at(11) })], virtual('198.51.100.5')),
    'error invalid-address networking.apiServer.virtualAddress',
  ],
  [metal([host(1)], virtual('192.0.2.5', '192.0.2.5')), 'error invalid-address networking.ingress.virtualAddresses[0]'],
  [
    metal([host(1)], virtual('192.0.2.5', '192.0.2.6', '192.0.2.7')),
    'error invalid-address networking.ingress.virtualAddresses[1]',
  ],
  [withBmc({ address: `ipmi://me:${password}@bmc` }), 'error invalid-address hosts[0].bmc.address'],
  [withBmc({ address: 'ilo4://bmc' }), 'error invalid-address hosts[0].bmc.address'],
  [withBmc({ address: 'redfish+http://bmc' }), 'warning no-tls hosts[0].bmc.address'],
  [withBmc({ address: 'bmc' }, { bootMode: 'UEFISecureBoot' }), 'error invalid-value hosts[0].bootMode'],
  [linked([{ name: 'e0' }]), 'error invalid-address hosts[0].networkConfig'],
  [linked([{ name: 'e0', ipv4, bridge: {} }]), 'error unknown-field hosts[0].networkConfig.interfaces[0].bridge'],
  [
    linked([{ name: 'e0', type: 'bond', ipv4 }]),
    'error missing-field hosts[0].networkConfig.interfaces[0].link-aggregation',
  ],
  [
    linked([{ name: 'e1', ipv4 }], route()),
    'error invalid-value hosts[0].networkConfig.routes.config[0].next-hop-interface',
  ],
  [
    { provider: 'ssh', controlPlane: { hosts: ['me@192.0.2.6'] }, ...virtual('192.0.2.5', '192.0.2.6') },
    'error invalid-endpoint networking.ingress.virtualAddresses[0]',
  ],
  [
    { provider: { aws: { region: 'eu-west-1' } }, ...virtual(undefined, '192.0.2.6') },
    'error invalid-address networking.ingress',
  ],
  [flat({ template: undefined }), 'error needed-to-create template'],
  [flat({ apiVIPs: undefined }), 'error missing-field apiVIPs'],
  [flat({ password: undefined }), 'warning missing-field password'],
  [flat({ clusterOSImage: 'https://files.test/os.ova' }), 'warning no-effect clusterOSImage'],
  [flat({ novelty: 1 }), 'warning unknown-field novelty'],
  [
    flat({ hosts: [{ role: 'bootstrap', networkDevice: { ipAddrs: ['192.0.2.9/24'] } }] }),
    'warning no-effect hosts[0]',
  ],
  [flat({ loadBalancer: { type: 'UserManaged' } }), 'warning no-effect ingressVIPs'],
  [listed({ hostGroup: 'g' }), 'error refused-field failureDomains[0].topology.hostGroup'],
  [listed({ datastore: undefined }), 'error missing-field failureDomains[0].topology.datastore'],
  [listed({}, { datacenter: 'old' }), 'warning no-effect datacenter'],
  [racked({ rootDeviceHints: { serial: 'S1' } }), 'error unknown-field hosts[0].rootDeviceHints.serial'],
  [racked({ bmc: { address: 'irmc://bmc' } }), 'error invalid-address hosts[0].bmc.address'],
  [racked({ hardwareProfile: 'dell' }), 'warning no-effect hosts[0].hardwareProfile'],
  [
    racked({}, { clusterOSImage: `https://files.test/rhcos.qcow2?sha256=${osImage.sha256}` }),
    'error needed-to-create clusterOSImage',
  ],
  [racked({}, { provisioningNetwork: 'Managed' }), 'warning no-effect provisioningNetwork'],
])('case %#: %j gets %s', async (config, expected) => {
  const { problems } = await inspectConfig({ config });
  const short = (path) => path.replace(/^(provider|platform)\.\w+\./, '');
  expect(problems.map(({ severity, code, path }) => `${severity} ${code} ${short(path)}`)).toEqual([expected]);
  expect(JSON.stringify(problems)).not.toContain(password);
});

test.each([
  withBmcs('redfish://b/redfish/v1/Systems/1', 'redfish://b/redfish/v1/Systems/2', 'ipmi://b:6230'),
  linked([leased()]),
  linked([{ name: 'e0' }, leased(bootPort)]),
  linked([{ name: 'e0', ipv4 }, leased()]),
  linked([
    { name: 'e0', ...bootPort },
    leased({ type: 'bond', 'link-aggregation': { mode: '802.3ad', port: ['e0', 'e2'] } }),
  ]),
  vsphere({ ...twoVCenters, addons: { diskDriver: { enabled: false } } }),
])('sound case %#: %j', async (config) => {
  expect((await inspectConfig({ config })).problems).toEqual([]);
});

test("a BMC's privilege level is no secret, and the query of an image's URL is", async () => {
  const address = 'ipmi://bmc?privilegelevel=OPERATOR';
  const config = metal([host(1, { bmc: { address } })], {}, { osImage: { ...osImage, url: `${osImage.url}?sig=1` } });
  const { spec } = withoutSecrets(await specOf(config));
  expect(spec.provider.baremetal).toMatchObject({ osImage, hosts: [{ bmc: { address } }] });
});

test("the add-ons' configs have each vCenter's login as it was written, the zones, and no virtual address for a node", async () => {
  const login = { user: 'CORP\\me', password: 'a"b; #c' };
  const access = [
    { server: 'vc', login, caPem: 'PEM' },
    { server: 'far', login, thumbprint: 'AB:CD' },
  ];
  const files = vsphereSecretFiles(await specOf(full.vsphere), 'shop-1', access);
  expect(parse(files['cloud.conf'])).toMatchObject({
    vcenter: { vc: { ...login, datacenters: ['dc'] }, far: { port: 8443, thumbprint: 'AB:CD' } },
    labels: { region: 'k8s-region', zone: 'k8s-zone' },
    nodes: { excludeInternalNetworkSubnetCidr: '192.0.2.5/32,192.0.2.6/32' },
  });
  expect(files['csi-vsphere.conf']).toContain(
    '[VirtualCenter "far"]\nport = "8443"\nuser = "CORP\\\\me"\npassword = "a\\"b; #c"\nthumbprint = "AB:CD"\n',
  );
  expect(files['vcenter-ca.pem']).toBe('PEM');
});

test("vSphere's manifests hold no login, have the bundle's images, and ask for zones only where there are some", async () => {
  for (const [config, count] of [
    [full.vsphere, 8],
    [vsphere(), 8],
    [vsphere({ addons: { diskDriver: { enabled: false } } }), 1],
  ]) {
    const inputs = await inputsFor(config);
    const used = cloudObjects(inputs).flatMap(({ spec }) => spec?.template?.spec.containers ?? []);
    expect(used).toHaveLength(count);
    expect(new Set(used.map(({ image }) => image))).toEqual(new Set(cloudImages(inputs.spec, '1.34.3')));
    expect(JSON.stringify(cloudObjects(inputs))).not.toContain(password);
    expect(used.some(({ args }) => args.includes('--strict-topology'))).toBe(config === full.vsphere);
  }
});
