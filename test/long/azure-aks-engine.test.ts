// On simulated public Azure: generate, a deployment of the template by somebody else, the install, and aks-engine's later commands.
import { X509Certificate } from 'node:crypto';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { unzipSync } from 'fflate';
import { describe, expect, it } from 'vitest';
import { cloudForTests } from '../support/azure/for-tests.ts';
import { fetched } from '../support/cache.ts';

await fetched('1.34');
const cloud = await cloudForTests({ kind: 'public' });
const user = cloud.newUser();
const { clientId, clientSecret } = cloud.credentials;
const out = '_output/shop';
const kubeconfig = `kubeconfig/kubeconfig.${cloud.location}.json`;
const group = `/subscriptions/${cloud.subscriptionId}/resourceGroups/Shop-RG`;
const principal = ['--client-id', clientId, '--client-secret', clientSecret];
const onCluster = ['-m', `${out}/apimodel.json`, '-l', cloud.location, '-g', 'Shop-RG', '-s', cloud.subscriptionId];

const read = (name) => readFileSync(join(user.folder, out, name), 'utf8');
const write = (name, value) => writeFileSync(join(user.folder, name), JSON.stringify(value));
const model = () => JSON.parse(read('apimodel.json'));
const machineIds = () => cloud.resources('virtualMachines').map(({ properties }) => properties.vmId);

async function aksEngine(...args) {
  const { code, stdout, stderr } = await user.attempt(['aks-engine', ...args, '--debug']);
  expect(code, stderr.slice(-6000)).toBe(0);
  expect(stdout + stderr).not.toContain(clientSecret);
  return { stdout, stderr };
}

function kubectl(file, ...args) {
  const { version } = JSON.parse(read('cluster.json')).release;
  const program = join(user.folder, out, 'provider/kubernetes', version, 'bin/kubectl');
  return user.attemptOnHost([program, `--kubeconfig=${file}`, ...args]);
}

async function readyNodes(...selector) {
  const { stdout, stderr } = await kubectl(join(out, kubeconfig), 'get', 'nodes', '--no-headers', ...selector);
  expect(stderr).toBe('');
  return stdout.match(/^\S+(?= +Ready )/gm);
}

describe("aks-engine's commands", { timeout: 600_000 }, () => {
  let made;

  it('generate asks the cloud nothing, and its template deploys', async () => {
    write('model.json', {
      apiVersion: 'vlabs',
      properties: {
        masterProfile: { dnsPrefix: 'shop', count: 1, vmSize: 'Standard_D2_v2' },
        agentPoolProfiles: [
          { name: 'till', count: 1, vmSize: 'Standard_D2_v2', availabilityProfile: 'AvailabilitySet' },
        ],
        linuxProfile: { adminUsername: 'azureuser' },
      },
    });
    await aksEngine('generate', 'model.json', '-g', 'Shop-RG', ...principal);
    expect(cloud.requests).toEqual([]);
    const template = JSON.parse(read('azuredeploy.json'));
    const { parameters } = JSON.parse(read('azuredeploy.parameters.json'));
    await cloud.arm('PUT', group, { location: cloud.location });
    const properties = { mode: 'Incremental', template, parameters };
    await cloud.arm('PUT', `${group}/providers/Microsoft.Resources/deployments/by-hand`, { properties });
    made = machineIds();
    expect(made).toHaveLength(2);
  });

  it('create cluster installs on those machines, and the layout has a key to them and to the API', async () => {
    const resources = cloud.resources().map(({ id }) => id);
    await user.run(['create', 'cluster', '--dir', out], { env: { AZURE_SUBSCRIPTION_ID: cloud.subscriptionId } });
    expect(machineIds()).toEqual(made);
    expect(cloud.resources().map(({ id }) => id)).toEqual(resources);
    expect(await readyNodes()).toEqual(['shop-control-plane', 'shop-till']);
    expect(model().properties.orchestratorProfile.orchestratorVersion).toMatch(/^1\.34\.\d+$/);
    const { hostname } = new URL(JSON.parse(read(kubeconfig)).clusters[0].cluster.server);
    const login = ['-i', `${out}/azureuser_rsa`, '-o', 'StrictHostKeyChecking=accept-new', `azureuser@${hostname}`];
    expect(await user.onHost(['ssh', '-o', 'IdentitiesOnly=yes', ...login, 'hostname'])).toBe('shop-control-plane\n');
  });

  it('addpool adds a scale set, which apimodel.json then has', async () => {
    const pool = { name: 'burst', count: 1, vmSize: 'Standard_D2_v2', customNodeLabels: { kind: 'burst' } };
    const { count, ...rest } = { ...pool, availabilityProfile: 'VirtualMachineScaleSets' };
    write('pool.json', { ...rest, Count: count });
    await aksEngine('addpool', ...onCluster, ...principal, '-p', 'pool.json');
    expect(await readyNodes('-l', 'kind=burst')).toHaveLength(1);
    expect(model().properties.agentPoolProfiles).toMatchObject([{ name: 'till' }, pool]);
    const again = await user.attempt(['aks-engine', 'addpool', ...onCluster, '-p', 'pool.json']);
    expect([again.code, again.stderr]).toEqual([2, expect.stringContaining('has a pool burst already')]);
  });

  it('get-logs writes a zip for each node', async () => {
    await aksEngine('get-logs', '-m', `${out}/apimodel.json`, '-l', cloud.location);
    const zips = readdirSync(join(user.folder, out, '_logs')).filter((name) => name.endsWith('.zip'));
    expect(zips.sort()).toEqual((await readyNodes()).map((name) => `${name}.zip`));
    for (const zip of zips) {
      const files = unzipSync(readFileSync(join(user.folder, out, '_logs', zip)));
      expect(Buffer.from(files['journals/kubelet.log']).toString()).toContain('kubelet');
      expect(Buffer.concat(Object.values(files)).includes(clientSecret)).toBe(false);
    }
  });

  it('an edit of apimodel.json is warned of, until upgrade --force applies it', async () => {
    const edited = model();
    edited.properties.agentPoolProfiles[0].customNodeLabels = { edited: 'yes' };
    write(`${out}/apimodel.json`, edited);
    const upgrade = ['upgrade', ...onCluster, '-k', edited.properties.orchestratorProfile.orchestratorVersion];
    expect((await aksEngine(...upgrade)).stderr).toContain('are not applied');
    await aksEngine(...upgrade, '--force', '--no-checks');
    expect(await readyNodes('-l', 'edited=yes')).toEqual(['shop-till']);
    expect([model(), machineIds()]).toEqual([edited, made]);
    expect((await aksEngine(...upgrade)).stderr).not.toContain('are not applied');
  });

  it('a model that has lost a pool deletes nothing in a script', async () => {
    const current = model();
    const old = structuredClone(current);
    old.properties.agentPoolProfiles.pop();
    write(`${out}/apimodel.json`, old);
    const { code, stderr } = await user.attempt(['aks-engine', 'upgrade', ...onCluster, '-k', '1.34', '--force']);
    expect([code, stderr]).toEqual([2, expect.stringMatching(/confirmation-needed.*delete +machine/s)]);
    write(`${out}/apimodel.json`, current);
    expect(await readyNodes()).toHaveLength(3);
  });

  it('rotate-certs replaces the CA, in the layout too', async () => {
    const [oldCa, oldKubeconfig] = [read('ca.crt'), JSON.parse(read(kubeconfig))];
    write('old.json', oldKubeconfig);
    await aksEngine('rotate-certs', ...onCluster, ...principal, '--ssh-host', 'unused');
    expect(read('ca.crt')).not.toBe(oldCa);
    expect(new X509Certificate(read('apiserver.crt')).verify(new X509Certificate(read('ca.crt')).publicKey)).toBe(true);
    expect(await readyNodes()).toHaveLength(3);
    expect((await kubectl('old.json', 'get', 'nodes')).code).toBe(1);
  });

  it("apimodel.json follows slipway's own scale, and a delete leaves only the logs", async () => {
    await user.run(['scale', '--dir', out, '--pool', 'burst', '--count', '0', '--yes', '--no-checks']);
    expect(model().properties.agentPoolProfiles.map(({ count }) => count)).toEqual([1, 0]);
    await user.run(['delete', 'cluster', '--dir', out, '--yes']);
    expect(readdirSync(join(user.folder, out))).toEqual(['_logs']);
    expect(
      cloud
        .resources()
        .map(({ name }) => name)
        .sort(),
    ).toEqual(['Shop-RG', 'by-hand']);
  });
});
