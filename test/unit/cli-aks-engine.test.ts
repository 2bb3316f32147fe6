import { execFileSync } from 'node:child_process';
import { X509Certificate } from 'node:crypto';
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, describe, expect, it, vi } from 'vitest';
import { issue, makeAuthority } from '../../src/assets/x509.ts';
import { deploy, generate } from '../../src/operations/aks-engine/deploy.ts';
import { openExisting } from '../../src/operations/aks-engine/existing.ts';
import { follow, poolsIn } from '../../src/operations/aks-engine/follow.ts';
import { getLogs } from '../../src/operations/aks-engine/logs.ts';
import { ModelDraft } from '../../src/operations/aks-engine/model.ts';
import { principalIn, signInEnv } from '../../src/operations/aks-engine/sign-in.ts';
import { create } from '../../src/operations/create/create.ts';
import { deleteCluster } from '../../src/operations/delete.ts';
import { fingerprintOf, writeForeignOutput } from '../support/aks-engine-output.ts';
import { checkout, launcher, newUser } from '../support/user.ts';

// Offline with an empty cache, no test here can call a cloud or start a cluster.
const user = newUser({ env: { AZURE_SUBSCRIPTION_ID: '', AZURE_CLIENT_ID: '', AZURE_CLIENT_SECRET: '' } });
Object.assign(user.env, { SLIPWAY_CACHE: join(user.folder, 'cache'), AZURE_CONFIG_DIR: join(user.folder, 'az') });

// To delete a generated cluster, slipway asks the cloud whether its template was deployed.
afterAll(() => rmSync(user.env.SLIPWAY_HOME, { recursive: true, force: true }));

const at = (...path) => join(user.folder, ...path);
const jsonAt = (...path) => JSON.parse(readFileSync(at(...path), 'utf8'));
function linkTo(target, name) {
  symlinkSync(target, at(name));
  return at(name);
}
const built = linkTo(join(checkout, 'dist/cli.cjs'), 'aks-engine');
const aksEngine = (line) => user.attemptOnHost([built, ...line.split(' ')]);
const slipway = (line) => user.attemptOnHost([join(checkout, 'dist/cli.cjs'), ...line.split(' ')]);

const secret = 'w7Q~a,b=c.Secret-0f-the_principal';
const principal = `--client-id 0b0b0b0b-1111-2222-3333-444444444444 --client-secret ${secret}`;
const model = {
  apiVersion: 'vlabs',
  location: 'local',
  properties: {
    customCloudProfile: { portalURL: 'https://portal.local.hub.test/' },
    masterProfile: { DNSPrefix: 'front', count: 3, vmSize: 'Standard_D2_v2' },
    agentPoolProfiles: [{ name: 'pool', Count: 1, vmSize: 'Standard_D2_v2', availabilityProfile: 'AvailabilitySet' }],
    linuxProfile: { adminUsername: 'ops', ssh: { publicKeys: [{ keyData: '' }] } },
    servicePrincipalProfile: { clientId: '', secret: '' },
  },
};
writeFileSync(at('model.json'), JSON.stringify(model, null, 2));

// What needs no command line runs in this process, which is much quicker.
for (const [name, value] of Object.entries(user.env)) vi.stubEnv(name, value);
const deployTo = (folder, flags) => deploy({ apiModel: at('model.json'), outputDirectory: at(folder), ...flags }, {});

describe('the program', () => {
  it('is aks-engine through links of both names', async () => {
    for (const start of [[linkTo(launcher, 'aks-engine-azurestack')], [built]])
      expect(await user.onHost([...start, 'version'])).toMatch(/^Version: slipway-\S+\nGitCommit: /);
  });

  it.each([
    ['--show-default-model', /"apiVersion": "vlabs"/],
    ['completion', /^complete .* aks-engine$/m],
    ['__complete -- scale --new', /^--new-node-count\n$/],
    ['get-versions -o=json', /^{\s+"orchestrators": \[\]\s+}\n$/],
  ])('succeeds for "%s"', async (line, stdout) => {
    expect(await aksEngine(line)).toEqual({ code: 0, stdout: expect.stringMatching(stdout), stderr: '' });
  });

  it.each([
    [`deploy --client-secrt=${secret}`, "unknown option '--client-secrt'"],
    [`--debug deploy model.json ${principal}`, 'needs --subscription-id'],
    ['scale -m model.json -c 2 --apiserver x', /--apiserver has no effect.*not the apimodel.json of a cluster/s],
    [`get-logs -m x --upload-sas-url https://a.test/b?x=${secret}`, 'does not support --upload-sas-url'],
    ['update -m model.json --node-pool pool', 'upgrade --force'],
  ])('exits 2 for "%s", and makes nothing', async (line, complaint) => {
    const { code, stderr } = await aksEngine(line);
    expect([code, stderr]).toEqual([2, expect.stringMatching(complaint)]);
    expect([stderr.includes(secret), existsSync(at('_output'))]).toEqual([false, false]);
  });
});

describe('flags that do not fit', () => {
  it.each([
    [{ location: 'westus2' }, "the API model's location is local"],
    [{ azureEnv: 'azurechinacloud' }, 'AzureChinaCloud, but the API model has a customCloudProfile'],
    [{ dnsPrefix: 'other' }, 'has the dnsPrefix front'],
    [{ caCertificatePath: 'ca.crt' }, 'go together'],
    [{ clientSecret: secret }, 'needs --client-id'],
  ])('are refused, as %j is', async (flags, complaint) => {
    await expect(deployTo('unmade', flags)).rejects.toThrow(complaint);
    expect(existsSync(at('unmade'))).toBe(false);
  });
});

describe('generate', () => {
  const out = '_output/front';

  it("writes aks-engine's layout with no network and no cache", async () => {
    const said = await aksEngine(
      `generate model.json --set agentPoolProfiles[0].count=2 -g Kube-RG ${principal} --debug`,
    );
    expect(said.code, said.stderr).toBe(0);
    const pairs = ['ca', 'apiserver', 'client', 'kubectlClient', 'etcdserver', 'etcdclient', 'etcdpeer0', 'etcdpeer2'];
    const names = [
      'apimodel.json',
      'azuredeploy.json',
      'azuredeploy.parameters.json',
      'kubeconfig/kubeconfig.local.json',
    ];
    for (const name of [...names, 'ops_rsa', ...pairs.flatMap((pair) => [`${pair}.crt`, `${pair}.key`])])
      expect([name, statSync(at(out, name)).mode & 0o777]).toEqual([name, 0o600]);

    const { properties } = jsonAt(out, 'apimodel.json');
    expect(properties.agentPoolProfiles).toEqual([{ ...model.properties.agentPoolProfiles[0], Count: 2 }]);
    const publicKey = execFileSync('ssh-keygen', ['-y', '-f', at(out, 'ops_rsa')], { encoding: 'utf8' }).trim();
    expect(properties.linuxProfile.ssh.publicKeys).toEqual([{ keyData: publicKey }]);
    const machines = jsonAt(out, 'azuredeploy.json').resources.filter(({ type }) => type.endsWith('/virtualMachines'));
    expect(machines).toHaveLength(5);
    const [{ cluster }] = jsonAt(out, 'kubeconfig/kubeconfig.local.json').clusters;
    expect(cluster.server).toBe('https://front.local.cloudapp.hub.test:6443');
    expect(atob(cluster['certificate-authority-data'])).toBe(readFileSync(at(out, 'ca.crt'), 'utf8'));

    expect(said.stdout + said.stderr).not.toContain(secret);
    const files = readdirSync(at(out), { recursive: true }).filter((name) => statSync(at(out, name)).isFile());
    expect(files.filter((name) => readFileSync(at(out, name), 'utf8').includes(secret))).toEqual([
      'cluster.json',
      'cluster.spare.json',
    ]);
  });

  it('takes its own apimodel.json again, and keeps the keys and all that the file leaves out', async () => {
    const keys = () => ['ca.key', 'ops_rsa'].map((name) => readFileSync(at(out, name), 'utf8'));
    const before = keys();
    const said = await aksEngine(`generate ${out}/apimodel.json --set agentPoolProfiles[0].count=1 --no-pretty-print`);
    expect(said.code, said.stderr).toBe(0);
    expect(keys()).toEqual(before);
    expect(readFileSync(at(out, 'azuredeploy.json'), 'utf8').trim()).not.toContain('\n');
    const { provider, pools } = jsonAt(out, 'cluster.json').spec;
    expect([provider.azure, pools]).toMatchObject([
      { resourceGroup: 'Kube-RG', identity: { clientSecret: secret } },
      [{ count: 1 }],
    ]);
  });

  it('keeps the place of a folder whose template may have been deployed', async () => {
    expect((await aksEngine('generate model.json')).code).toBe(0);
    expect(jsonAt(out, 'cluster.json').spec.provider.azure.resourceGroup).toBe('Kube-RG');
    const renamed = { set: ['masterProfile.dnsPrefix=other'], forceOverwrite: true };
    await expect(deployTo(out, renamed)).rejects.toThrow('holds the cluster front');
  });

  it.each([
    ['other', '--resource-group is other, but that of the cluster front is Kube-RG'],
    ['kube-rg', 'has not been fully created'],
  ])('is not changed in the group %s', async (resourceGroup, complaint) => {
    await expect(openExisting({ apiModel: at(out, 'apimodel.json'), resourceGroup }, {})).rejects.toThrow(complaint);
  });

  it("is a cluster's folder, which a delete clears of all but the user's edits", async () => {
    writeFileSync(at(out, 'azuredeploy.parameters.json'), '{}');
    expect(JSON.parse((await slipway(`status --dir ${out} -o json`)).stdout)).toMatchObject({
      name: 'front',
      state: 'staged',
    });
    const said = await slipway(`delete cluster --dir ${out} --yes --force`);
    expect(said.code, said.stderr).toBe(0);
    expect(readdirSync(at(out))).toEqual(['azuredeploy.parameters.json']);
  });

  it('signs with the RSA authority that it is given', async () => {
    const request = '-x509 -newkey rsa:2048 -nodes -subj /CN=ours -keyout own.key -out own.crt'.split(' ');
    execFileSync('openssl', ['req', ...request], { cwd: user.folder, stdio: 'ignore' });
    const flags = '-o signed --parameters-only --ca-certificate-path own.crt --ca-private-key-path own.key';
    const said = await aksEngine(`generate model.json ${flags}`);
    expect(said.code, said.stderr).toBe(0);
    const [own, admin] = ['own.crt', 'signed/kubectlClient.crt'].map(
      (name) => new X509Certificate(readFileSync(at(name))),
    );
    expect(admin.verify(own.publicKey)).toBe(true);
    expect(readdirSync(at('signed')).filter((name) => /^a.*json$/.test(name))).toEqual(['azuredeploy.parameters.json']);
  });

  it('is carried on with by a deploy with --auto-suffix', async () => {
    await aksEngine('generate model.json --set masterProfile.dnsPrefix=front-0000abcd,masterProfile.count=1');
    const { stderr } = await aksEngine(`deploy model.json --auto-suffix --set masterProfile.count=1 -s x ${principal}`);
    expect(stderr).toContain('[offline]');
    expect(readdirSync(at('_output'))).toEqual(['front', 'front-0000abcd']);
  });

  it("leaves a folder of the user's alone", async () => {
    mkdirSync(at('mine'));
    writeFileSync(at('mine/notes'), '');
    await expect(deployTo('mine')).rejects.toThrow('is not empty');
    writeFileSync(at('mine/ca.key'), '');
    await expect(deployTo('mine', { forceOverwrite: true })).rejects.toThrow('ca.key that slipway did not write');
  });
});

describe('a cluster that aks-engine made', async () => {
  const authority = await makeAuthority('ca');
  const admin = await issue({ commonName: 'client', usages: ['client'] }, authority);
  // No command here gets as far as to dial it.
  const { dir } = writeForeignOutput(at('old'), {
    server: 'https://legacy.invalid',
    caPem: authority.certPem,
    ...admin,
  });
  const untouched = fingerprintOf(dir);

  it.each([
    ['generate', () => generate({ apiModel: at('model.json'), outputDirectory: dir }, {})],
    ['scale or upgrade', () => openExisting({ deploymentDir: dir }, {})],
    ['get-logs', () => getLogs({ apiModel: join(dir, 'apimodel.json'), outputDirectory: join(dir, '_logs') }, {})],
    ['create', () => create({ dir })],
    ['delete', () => deleteCluster({ dir })],
  ])('is not touched by %s', async (_, operation) => {
    await expect(operation()).rejects.toMatchObject({ code: 'made-by-aks-engine' });
    expect(fingerprintOf(dir)).toEqual(untouched);
  });

  it.each([
    'aks-engine deploy model.json -o old --force-overwrite',
    'gather --dir old --output-file old/logs.tar.gz',
    'scale --dir old --pool linuxpool --count 2',
  ])('is not touched by "%s"', async (line) => {
    const { code, stderr } = await slipway(line);
    expect([code, stderr]).toEqual([2, expect.stringContaining('[made-by-aks-engine]')]);
    expect(fingerprintOf(dir)).toEqual(untouched);
  });
});

describe('the service principal of the flags', () => {
  const filled = (servicePrincipalProfile, orchestratorProfile = {}) => {
    const draft = new ModelDraft({ properties: { servicePrincipalProfile, orchestratorProfile } });
    draft.offer({ clientId: 'flag', clientSecret: secret });
    return draft.model.properties.servicePrincipalProfile;
  };

  it("becomes the cluster's only where the model has no other", () => {
    expect(filled({ clientId: '', secret: '' })).toEqual({ clientId: 'flag', secret });
    expect(filled({ ClientID: 'flag' })).toEqual({ ClientID: 'flag', secret });
    expect(filled({ clientId: 'own', secret: '' })).toEqual({ clientId: 'own', secret: '' });
    expect(filled({}, { kubernetesConfig: { useManagedIdentity: true } })).toEqual({});
  });

  it("signs in, in place of the environment's", () => {
    const env = { AZURE_CLIENT_ID: 'other', AZURE_CLIENT_SECRET: secret };
    expect({ ...env, ...signInEnv({ clientId: 'flag', certificatePath: '/a.pem' }, env) }).toMatchObject({
      AZURE_CLIENT_ID: 'flag',
      AZURE_CLIENT_SECRET: undefined,
      AZURE_CLIENT_CERTIFICATE_PATH: '/a.pem',
    });
    expect(principalIn({ clientId: 'flag' }, env)).toEqual({ clientId: 'flag', clientSecret: secret });
    expect(() => principalIn({ clientId: 'flag' }, {})).toThrow('needs --client-secret');
  });
});

describe('apimodel.json', () => {
  const pool = fc.record({ name: fc.constantFrom('a', 'b', 'c', 'd'), count: fc.nat(3) }, { noNullPrototype: true });
  const pools = fc.uniqueArray(pool, { selector: ({ name }) => name });
  const modelOf = (agentPoolProfiles) => ({ properties: { agentPoolProfiles } });
  const sorted = (all) => all.toSorted((a, b) => a.name.localeCompare(b.name));

  it('comes to have the pools and the version of the cluster, and then stays', () => {
    const property = fc.property(pools, pools, (before, after) => {
      const standing = { version: '1.33.4', masters: 3, pools: after };
      const result = follow(modelOf(before), modelOf(before), standing);
      expect(sorted(poolsIn(result))).toEqual(sorted(after));
      expect(result.properties.orchestratorProfile).toEqual({
        orchestratorRelease: '1.33',
        orchestratorVersion: '1.33.4',
      });
      expect(follow(result, modelOf(before), standing)).toEqual(result);
    });
    fc.assert(property, { seed: 1 });
  });

  it("keeps the user's edits of what has not changed", () => {
    const base = modelOf([
      { name: 'a', count: 1 },
      { name: 'b', count: 1 },
    ]);
    const edited = modelOf([
      { name: 'new', count: 5 },
      { name: 'b', count: 9 },
      { name: 'a', count: 1, vmSize: 'big' },
    ]);
    const standing = {
      version: '1.34',
      masters: 1,
      pools: [
        { name: 'a', count: 2 },
        { name: 'b', count: 1 },
      ],
    };
    expect(poolsIn(follow(edited, base, standing))).toEqual([
      { name: 'new', count: 5 },
      { name: 'b', count: 9 },
      { name: 'a', count: 2, vmSize: 'big' },
    ]);
  });
});

it('plans a model with a refused field, and applies none', async () => {
  const model = ['-f', join(checkout, 'examples/azure-stack-hub.json'), '--set', 'masterProfile.cosmosEtcd=true'];
  const [planned, applied] = await Promise.all(['plan', 'apply'].map((verb) => user.attempt([verb, ...model])));
  expect([planned.code, applied.code]).toEqual([0, 3]);
  expect(planned.stdout).toContain('plant-control-plane3');
  for (const { stderr } of [planned, applied]) expect(stderr).toContain('cosmosEtcd');
});
