import { X509Certificate } from 'node:crypto';
import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { beforeEach, describe, expect, it, vi } from 'vitest';
import { parse, stringify } from 'yaml';
import { lacksAddon, manifestsToApply } from '../../src/assets/manifests.ts';
import { serviceAccountKey } from '../../src/assets/pki.ts';
import { issue, makeAuthority } from '../../src/assets/x509.ts';
import { CertificateMaker } from '../../src/assets/x509-client.ts';
import { SlipwayError } from '../../src/base/errors.ts';
import { redact } from '../../src/base/redactor.ts';
import { confirmDelete } from '../../src/cli/commands/confirm-delete.ts';
import { stageBootDocuments } from '../../src/operations/boot-documents.ts';
import { create } from '../../src/operations/create/create.ts';
import { deleteCluster } from '../../src/operations/delete.ts';
import { stageManifests } from '../../src/operations/stages/manifests.ts';
import { withStagedCluster } from '../../src/operations/stages/stage.ts';
import { listClusters } from '../../src/operations/status.ts';
import { waitForBootstrapComplete } from '../../src/operations/waits/wait-for.ts';
import { providers } from '../../src/providers/providers.ts';
import { machineOrigin } from '../../src/spec/providers.ts';
import { useScratch } from './spec-helpers.ts';

// Files are real here. The download and the machines are not: a create gets as far as its first call for one.
vi.mock('../../src/operations/fetch.ts', async (original) => {
  const entry = (...names) => ({
    source: 'packages',
    root: '',
    packages: names.map((name) => ({ name, version: '3.5.16', sha256: '' })),
  });
  const release = { version: '1.34.3', kubernetes: entry(), nodeImage: entry('etcd-server', 'containerd') };
  return { ...(await original()), obtainRelease: async () => ({ release, source: 'cache' }) };
});
vi.mock('../../src/base/resources.ts', () => ({ resourcePath: String, readResource: async (name) => name }));
vi.mock('../../src/operations/create/machine-steps.ts', () => ({
  addMachineSteps(): never {
    throw new SlipwayError('machines-reached', 'No further.', { kind: 'interrupted' });
  },
}));
vi.mock('../../src/operations/boot-bundle.ts', async (original) => {
  const { pinnedBundle } = await import('../../src/assets/boot/documents.ts');
  return { ...(await original()), bundleOf: () => pinnedBundle(async () => 'a'.repeat(64)) };
});
vi.mock('../../src/operations/waits/bootstrap.ts', () => ({ waitForBootstrap: async () => ({}) }));
// Making keys would be most of this file's time, so its clusters share them.
const pairs = new Map();
vi.spyOn(CertificateMaker.prototype, 'make').mockImplementation((order) => {
  const id = JSON.stringify(order);
  if (!pairs.has(id))
    pairs.set(id, 'authority' in order ? makeAuthority(order.authority) : issue(order.request, order.issuer));
  return pairs.get(id);
});
const signingKey = await serviceAccountKey.make();
vi.spyOn(serviceAccountKey, 'make').mockResolvedValue(signingKey);

const hosts = { reachable: true, settled: 0, running: [], reservedPorts: [], takenPort: 0 };
const selfBooting = providers.none;
const standIn = ({ spec, ...cluster }) => ({
  ...selfBooting({ spec, ...cluster }),
  ensurePrograms: async () => {},
  destroy: async () => {},
  observe: async () => ({ runningMachines: hosts.running, portsPublished: true }),
  async reserve([{ ports }]) {
    if (ports[0].hostPort && ports[0].hostPort === hosts.takenPort) throw new SlipwayError('port-in-use', 'Taken.');
    hosts.reservedPorts.push(ports[0].hostPort);
    return 0;
  },
});
for (const name of ['embedded', 'aws', 'azure', 'gcp', 'vsphere', 'baremetal', 'none']) providers[name] = standIn;
providers.ssh = (cluster) => ({
  ...standIn(cluster),
  async settle() {
    if (!hosts.reachable) throw new SlipwayError('hosts-unfit', 'one does not answer.');
    hosts.settled++;
    const { spec } = cluster;
    return { ...spec, controlPlane: { ...spec.controlPlane, hosts: [{ ssh: 'one', address: '192.0.2.7' }] } };
  },
});

const scratch = useScratch();
let [count, dir, env, told] = [0, '', {}, []];
beforeEach(() => {
  dir = scratch.path(`${++count}/dir`);
  env = {
    SLIPWAY_HOME: scratch.path(`${count}/home`),
    KUBECONFIG: scratch.path('kubeconfig'),
    SLIPWAY_PROVIDER: 'embedded',
  };
  Object.assign(hosts, { reachable: true, settled: 0, running: [], reservedPorts: [], takenPort: 0 });
});

const read = (file) => readFileSync(join(dir, file), 'utf8');
function write(file, content) {
  mkdirSync(dirname(join(dir, file)), { recursive: true });
  writeFileSync(join(dir, file), typeof content === 'string' ? content : stringify(content));
}
const configure = (config) =>
  write('install-config.yaml', { apiVersion: 'slipway/v1', kind: 'Cluster', name: 'demo', ...config });
function common() {
  told = [];
  return { dir, env, onEvent: ({ type, message }) => /notice|warning/.test(type) && told.push(message) };
}
const stage = (options = {}) =>
  withStagedCluster({ ...common(), ...options }, async ({ assets, cluster }) => ({
    ...(await manifestsToApply(assets)),
    lacksAddon: await lacksAddon(assets),
    path: cluster.folder.path,
  }));
const tryCreate = (options = {}) => create({ ...common(), keepOnFailure: true, ...options }).catch((error) => error);
const record = () => JSON.parse(read('cluster.json'));
const states = async () => (await listClusters({ env })).map(({ name, state }) => `${name} ${state}`);
const object = (name, apiVersion = 'v1') => ({ apiVersion, kind: 'ConfigMap', metadata: { name } });
const names = (objects) => objects.map(({ metadata }) => metadata.name);
const installConfig = {
  apiVersion: 'v1',
  metadata: { name: 'prod' },
  baseDomain: 'example.test',
  controlPlane: { name: 'master', replicas: 1 },
  compute: [{ name: 'worker', replicas: 0 }],
  platform: { aws: { region: 'eu-west-1' } },
  pullSecret: '{"auths":{"registry.example.test":{"auth":"aHVudGVyMjpodW50ZXIy"}}}',
};

describe('staging', () => {
  it('writes the files once, and a create then finds nothing to change and takes the planned port', async () => {
    configure({});
    await stage();
    const files = ['install-config.yaml', 'metadata.json', 'auth/kubeconfig', 'manifests/slipway-cluster.yaml'];
    const before = files.map(read);
    expect(await states()).toEqual(['demo staged']);
    await stage({ dir: undefined, name: 'demo' });
    expect(told).toEqual([]);
    expect(await tryCreate()).toMatchObject({ code: 'machines-reached' });
    expect([told, files.map(read)]).toEqual([[expect.stringMatching(/^Creating cluster demo/)], before]);
    expect(parse(read('auth/kubeconfig')).clusters[0].cluster.server).toBe(`https://127.0.0.1:${hosts.reservedPorts}`);
    expect(record().state).toBe('creating');
  });

  it('takes another port, and says so, if the planned one has gone', async () => {
    await stage();
    hosts.takenPort = Number(new URL(record().server).port);
    await tryCreate();
    expect([hosts.reservedPorts, told[0]]).toEqual([[0], expect.stringContaining('was taken meanwhile')]);
  });

  it('remakes only the certificate that a change concerns, and frees a name that is given up', async () => {
    configure({});
    await stage();
    configure({ networking: { apiServer: { extraNames: ['api.example.test'] } } });
    await stage();
    const served = 'assets/nodes/demo-control-plane/pki/apiserver.pem';
    expect(told.join().match(/assets\S+\.pem/g)).toEqual([served]);
    expect(new X509Certificate(read(served)).subjectAltName).toContain('api.example.test');
    configure({ name: 'other' });
    await stage();
    expect(await states()).toEqual(['other staged']);
  });

  it('gives edited and added objects, and leaves out deleted ones and those of OpenShift', async () => {
    await stage();
    appendFileSync(join(dir, 'manifests/slipway-agent.yaml'), `---\n${stringify(object('edited'))}`);
    rmSync(join(dir, 'manifests/slipway-coredns.yaml'));
    write('manifests/b.yml', object('b'));
    write('manifests/a.json', JSON.stringify(object('a')));
    write('manifests/a.json~', 'a backup');
    write('manifests/notes.txt', 'notes');
    write('openshift/c.yaml', object('c'));
    write('openshift/d.yaml', object('d', 'machineconfiguration.openshift.io/v1'));
    const { addons, agent, added, lacksAddon } = await stage();
    expect([names(added), names(agent).at(-1), lacksAddon]).toEqual([['a', 'b', 'c'], 'edited', true]);
    expect(names(addons)).not.toContain('coredns');
    expect(told.join('\n').match(/\S+(?= is left out)/g)).toEqual(['manifests/notes.txt', 'openshift/d.yaml']);
  });

  it("leaves out an object in one of OpenShift's namespaces, unless something defines that", async () => {
    const within = (namespace) => ({ ...object(namespace), metadata: { name: `in-${namespace}`, namespace } });
    const namespace = (name) => ({ ...object(name), kind: 'Namespace' });
    configure({ manifests: [namespace('openshift-a')] });
    const items = [...['openshift-a', 'openshift-b', 'openshift-monitoring'].map(within), namespace('openshift-b')];
    write('manifests/a.yaml', { kind: 'List', items });
    expect(names((await stage()).added)).toEqual(['openshift-a', 'in-openshift-a', 'in-openshift-b', 'openshift-b']);
    expect(told.at(-1)).toMatch(/manifests\/a.yaml is left out: .* namespace openshift-monitoring/);
  });

  it('keeps an edited kubeconfig until its own changes, and then keeps it beside that', async () => {
    await stage();
    appendFileSync(join(dir, 'auth/kubeconfig'), '# mine\n');
    const edited = read('auth/kubeconfig');
    await stage();
    expect([told, read('auth/kubeconfig')]).toEqual([['Using your version of auth/kubeconfig'], edited]);
    configure({ name: 'slipway', networking: { apiServer: { port: 7443 } } });
    await stage();
    expect(read('auth/kubeconfig')).toContain(':7443');
    expect(readFileSync(told.join('\n').match(/Your version is kept in (.*)/)[1], 'utf8')).toBe(edited);
  });

  it('refuses a bad manifest by its line before any machine, and stays open to change', async () => {
    write('manifests/bad.yaml', '# mine\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: 5\n');
    const problems = [expect.objectContaining({ file: join(dir, 'manifests/bad.yaml'), line: 5 })];
    expect(await tryCreate()).toMatchObject({ code: 'invalid-manifest', exitCode: 3, problems });
    rmSync(join(dir, 'manifests/bad.yaml'));
    expect(await tryCreate({ workers: 1 })).toMatchObject({ code: 'machines-reached' });
  });

  it('lets a name that is only staged pass to another folder, but not one that is being created', async () => {
    await stage();
    const first = read('cluster.json');
    const other = { dir: `${dir}-2` };
    expect(await tryCreate(other)).toMatchObject({ code: 'machines-reached' });
    expect(await tryCreate()).toMatchObject({ code: 'cluster-exists' });
    await deleteCluster({ ...common(), ...other });
    await stage();
    expect(await tryCreate({ dir: undefined, config: { pools: [{}] } })).toMatchObject({ code: 'machines-reached' });
    expect(read('cluster.json')).toBe(first);
  });
});

describe('delete', () => {
  it("keeps the user's config and what was added or edited, and says so", async () => {
    configure({});
    await stage();
    appendFileSync(join(dir, 'manifests/slipway-agent.yaml'), '# mine\n');
    write('manifests/a.yaml', object('a'));
    write('auth/htpasswd', 'mine');
    write('auth/kubeconfig', 'mine');
    await deleteCluster(common());
    const kept = [
      'auth/htpasswd',
      'auth/kubeconfig.edited-3fd30542',
      'manifests/a.yaml',
      'manifests/slipway-agent.yaml',
    ];
    const left = [...kept, 'auth', 'install-config.yaml', 'manifests'];
    expect(readdirSync(dir, { recursive: true }).sort()).toEqual(left.sort());
    expect(told).toEqual([expect.stringContaining(kept.join(', '))]);
    await stage();
    expect(read('auth/htpasswd')).toBe('mine');
  });

  it('moves those out of the home, where they would reach the next cluster of that name', async () => {
    dir = (await stage({ dir: undefined })).path;
    const { id } = record();
    write('manifests/a.yaml', object('a'));
    await deleteCluster({ ...common(), dir: undefined });
    expect([dir, join(env.SLIPWAY_HOME, 'kept', id, 'manifests/a.yaml')].map(existsSync)).toEqual([false, true]);
  });
});

describe('hosts that exist already', () => {
  beforeEach(() => configure({ provider: 'ssh', controlPlane: { hosts: [{ ssh: 'one' }] } }));

  it('get manifests while they cannot be reached, and their addresses once they can', async () => {
    hosts.reachable = false;
    await stage();
    expect([told, existsSync(join(dir, 'auth/kubeconfig'))]).toEqual([
      [expect.stringContaining('does not answer')],
      false,
    ]);
    expect(await tryCreate()).toMatchObject({ code: 'hosts-unfit', exitCode: 4 });
    hosts.reachable = true;
    await stage();
    hosts.reachable = false;
    await stage();
    for (const file of ['auth/kubeconfig', 'manifests/slipway-kube-proxy.yaml'])
      expect(read(file)).toContain('192.0.2.7');
  });

  it('are the same cluster on a later run, which changes nothing once that is finished', async () => {
    for (const _ of ['first', 'again']) expect(await tryCreate()).toMatchObject({ code: 'machines-reached' });
    write('cluster.json', JSON.stringify({ ...record(), state: 'created' }));
    hosts.running = ['demo-control-plane'];
    const before = ['cluster.json', 'slipway.log'].map(read);
    expect((await tryCreate()).isNew).toBe(false);
    expect([told.at(-1), hosts.settled]).toEqual([expect.stringContaining('Nothing changed'), 1]);
    expect(['cluster.json', 'slipway.log'].map(read)).toEqual(before);
  });
});

describe('an install-config', () => {
  beforeEach(() => write('install-config.yaml', installConfig));

  it("gives openshift-install's metadata, and no secret there or in a manifest", async () => {
    await stage({ machinesBy: 'user' });
    expect(JSON.parse(read('metadata.json'))).toEqual({
      format: 1,
      clusterName: 'prod',
      clusterID: expect.stringMatching(/^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/),
      infraID: record().id,
      provider: 'aws',
      aws: { region: 'eu-west-1' },
    });
    expect(read('manifests/slipway-cluster.yaml')).not.toContain('aHVudGVy');
    expect(parse(read('auth/kubeconfig')).clusters[0].cluster.server).toBe('https://api.prod.example.test:6443');
  });

  it('is for slipway to make until there are boot documents, and from then on for the user to boot', async () => {
    const origin = () => machineOrigin(record().spec);
    await stageManifests(common());
    expect([origin(), existsSync(join(dir, 'manifests/slipway-cloud.yaml'))]).toEqual(['cloud', true]);
    write('manifests/mine.yaml', object('mine'));
    const { cloud, added } = await stage({ machinesBy: 'user' });
    expect([origin(), cloud, names(added)]).toEqual(['self-booting', [], ['mine']]);
    await stageBootDocuments({ ...common(), target: 'single-node-ignition-config' });
    expect(told.filter((line) => line.includes('earlier config'))).toEqual([]);
    await stageManifests(common());
    expect([origin(), told.filter((line) => /earlier config/.test(line))]).toEqual(['self-booting', []]);
    expect(await tryCreate()).toMatchObject({ code: 'cannot-make-machines' });
  });

  it.each([undefined, 'none'])(
    "keeps the user's text in place of one of slipway's, with the provider %s",
    async (provider) => {
      await stageManifests({ ...common(), provider });
      write('manifests/slipway-coredns.yaml', object('mine'));
      expect(names((await stage({ machinesBy: 'user' })).addons)).toContain('mine');
    },
  );

  it.each([
    ['aws', installConfig.platform.aws],
    ['gcp', { projectID: 'my-project', region: 'us-east1' }],
    ['azure', { region: 'westus2', baseDomainResourceGroupName: 'dns' }],
    [
      'vsphere',
      {
        ...{ vcenter: 'v', username: 'u', password: 'hunter22', datacenter: 'd', defaultDatastore: 's' },
        ...{ cluster: 'c', network: 'n', template: 't', apiVIPs: ['192.0.2.200'] },
      },
    ],
    [
      'baremetal',
      {
        apiVIPs: ['192.0.2.200'],
        clusterOSImage: `https://images.example.test/os.raw?sha256=${'a'.repeat(64)}`,
        hosts: [{ name: 'one', role: 'master', bootMACAddress: '02:00:00:00:00:01' }],
      },
    ],
  ])(
    "carries edits to slipway's own manifests for %s over to machines that the user boots",
    async (cloud, settings) => {
      write('install-config.yaml', { ...installConfig, platform: { [cloud]: settings } });
      const files = ['cluster', 'kube-proxy', 'coredns', 'agent'].map((name) => `manifests/slipway-${name}.yaml`);
      const edit = (text) => `# Mine\n${text.replace('replicas: 1', 'replicas: 3')}---\n${stringify(object('mine'))}`;
      await stageManifests(common());
      expect(machineOrigin(record().spec)).toBe('cloud');
      for (const file of files) write(file, edit(read(file)));
      await stageBootDocuments({ ...common(), target: 'single-node-ignition-config' });
      expect(told).toContainEqual(expect.stringContaining('Carried your edits over'));
      await stageManifests(common());
      const carried = files.map(read);

      rmSync(join(dir, 'manifests'), { recursive: true });
      await stageManifests(common());
      expect(carried).toEqual(files.map(read).map(edit));
      expect(carried.join()).toContain('api.prod.example.test');
    },
  );

  it("leaves it to the user to merge an edit that holds on to the cloud's address", async () => {
    const file = 'manifests/slipway-kube-proxy.yaml';
    await stageManifests(common());
    const edited = read(file).replace('.invalid:6443', '.invalid:7443');
    write(file, edited);
    await expect(stage({ machinesBy: 'user' })).rejects.toMatchObject({ code: 'edit-conflict' });
    expect([read(file), read(`${file}.new`)]).toEqual([edited, expect.stringContaining('api.prod.example.test')]);
  });

  it('need not be named again for the boot documents, after which no config makes a second cluster there', async () => {
    rmSync(join(dir, 'install-config.yaml'));
    await stageManifests({ ...common(), config: installConfig });
    await stageManifests(common());
    await stageBootDocuments({ ...common(), target: 'single-node-ignition-config' });
    expect(record().spec.networking.apiServer.endpoint).toBe('api.prod.example.test');
    const config = { name: 'prod', provider: { aws: { region: 'eu-west-1' } } };
    expect(await tryCreate({ config })).toMatchObject({ code: 'has-boot-documents' });
  });

  it.each([
    ['gcp', { projectID: 'my-project', region: 'us-east1' }],
    ['azure', { region: 'westus2', cloudName: 'AzurePublicCloud', resourceGroupName: 'mine' }],
  ])("has %s's settings in the metadata under the installer's names", async (cloud, settings) => {
    write('install-config.yaml', { ...installConfig, publish: 'Internal', platform: { [cloud]: settings } });
    await stage();
    expect(JSON.parse(read('metadata.json'))[cloud]).toEqual(settings);
  });

  it('gets manifests, but no machines, if only the user can make those', async () => {
    write('install-config.yaml', { ...installConfig, platform: { aws: { region: 'eu-west-1', publicIpv4Pool: 'p' } } });
    expect(await stageManifests(common())).toMatchObject({ bootsItself: true });
    expect(told).toContainEqual(expect.stringMatching(/publicIpv4Pool.*only you can boot/));
    expect(await tryCreate()).toMatchObject({ problems: [{ code: 'refused-field' }] });
  });

  it('has its warning about a password shown whole', async () => {
    const vsphere = { vcenter: 'v', username: 'u', password: 'hunter22', datacenter: 'd', defaultDatastore: 's' };
    write('install-config.yaml', { ...installConfig, platform: { vsphere } });
    await stage();
    expect(redact(told.join('\n'))).toContain('platform.vsphere.password - This has no effect');
  });

  it('warns of a manifest that is not in a boot document, until that is written again', async () => {
    const late = /changes to manifests\/a.yaml are not in bootstrap.ign\./;
    const writeDocuments = () => stageBootDocuments({ ...common(), target: 'ignition-configs' });
    await writeDocuments();
    write('manifests/a.yaml', object('a'));
    expect(await stageManifests(common())).toMatchObject({ bootsItself: true });
    expect(told.join()).toMatch(late);
    await writeDocuments();
    expect(told.join()).not.toMatch(late);
    write('manifests/a.yaml', object('b'));
    await waitForBootstrapComplete(common());
    expect(told.join()).toMatch(late);
  });

  it('is deleted unasked only until there are boot documents, wherever they have gone', async () => {
    vi.stubEnv('SLIPWAY_HOME', env.SLIPWAY_HOME);
    await stage();
    await expect(confirmDelete({ dir })).resolves.toBeUndefined();
    await stageBootDocuments({ ...common(), target: 'single-node-ignition-config' });
    rmSync(join(dir, 'single-node.ign'));
    await expect(confirmDelete({ dir })).rejects.toMatchObject({ code: 'confirmation-needed' });
  });

  it("is rehearsed in the home, with the folder's added manifests", async () => {
    write('manifests/a.yaml', object('a'));
    const { path, added } = await stage({ provider: 'embedded' });
    expect([path, names(added)]).toEqual([join(env.SLIPWAY_HOME, 'clusters/prod-rehearsal'), ['a']]);
    expect(readdirSync(dir, { recursive: true }).sort()).toEqual([
      'install-config.yaml',
      'manifests',
      'manifests/a.yaml',
    ]);
    expect(names((await stage({ dir: undefined, name: 'prod-rehearsal' })).added)).toEqual(['a']);
  });

  it('is never rehearsed in the folder of the real cluster, even by its name', async () => {
    const real = { dir: undefined, config: join(dir, 'install-config.yaml') };
    dir = (await stage(real)).path;
    const before = read('cluster.json');
    const asRehearsal = { dir: undefined, name: 'prod', provider: 'embedded' };
    await expect(stage({ ...real, ...asRehearsal })).rejects.toMatchObject({ code: 'cluster-exists' });
    await stage(asRehearsal);
    expect([await states(), read('cluster.json')]).toEqual([['prod staged', 'prod-rehearsal staged'], before]);
  });
});
