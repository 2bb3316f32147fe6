// A deploy on a simulated Hub that is out of quota, throttles, fails, and sees slipway killed.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { cloudForTests } from '../support/azure/for-tests.ts';
import { fetched } from '../support/cache.ts';
import { checkout, launcher } from '../support/user.ts';

await fetched('1.34');
const cloud = await cloudForTests({ identity: 'adfs', domain: 'hub.example.com' });
const user = cloud.newUser();
const model = JSON.parse(readFileSync(join(checkout, 'examples/azure-stack-hub.json'), 'utf8'));
model.properties.masterProfile.count = 1;
writeFileSync(join(user.folder, 'model.json'), JSON.stringify(model));
const { clientId, clientSecret } = cloud.credentials;
const deploy = [
  ...['aks-engine', 'deploy', '--azure-env', 'AzureStackCloud', '--location', 'local', '--resource-group', 'Faults'],
  ...['--api-model', 'model.json', '--output-directory', 'out', '--subscription-id', cloud.subscriptionId],
  ...['--client-id', clientId, '--client-secret', clientSecret],
];
const namesOf = (type) =>
  cloud
    .resources(type)
    .map(({ name }) => name)
    .sort();

async function killDeployAt(request) {
  const { child, ended } = user.start(deploy);
  const early = await Promise.race([cloud.nextRequest(request).then(() => undefined), ended]);
  expect(early?.stderr).toBeUndefined();
  child.kill('SIGKILL');
  expect((await ended).code).toBeNull();
}

describe('a deploy in bad weather', { timeout: 900_000 }, () => {
  it('exits 4 and names the quota, before it makes anything', async () => {
    cloud.settings.quotas.cores = 4;
    const { code, stderr } = await user.attempt(deploy);
    expect({ code, stderr }).toEqual({
      code: 4,
      stderr: expect.stringMatching(/quota-exceeded.*Total Regional vCPUs/s),
    });
    expect(cloud.resources()).toEqual([]);
  });

  it('is killed as it makes the network, and again as it makes a machine', async () => {
    cloud.settings.staleUsages = true;
    cloud.fail({ method: 'PUT', path: '/routeTables/', status: 429, retryAfter: 3 });
    cloud.failEvery(7);
    await killDeployAt({ method: 'PUT', path: '/virtualNetworks/' });
    await killDeployAt({ method: 'PUT', path: '/virtualMachines/' });
  });

  it('exits 4 too when only the last machine meets the quota', async () => {
    const { code, stderr } = await user.attempt(deploy);
    expect({ code, stderr }).toEqual({ code: 4, stderr: expect.stringMatching(/quota-exceeded.*limits of Core/s) });
    expect(namesOf('virtualMachines')).toHaveLength(2);
  });

  it('carries on to a cluster that passes its checks, with one of everything', async () => {
    cloud.settings.quotas.cores = 6;
    const made = cloud.resources('virtualMachines').map(({ properties }) => properties.vmId);
    await user.run(deploy);
    await user.run(['check', '--dir', 'out']);
    const machines = ['plant-control-plane', 'plant-line', 'plant-line2'];
    expect(namesOf('virtualMachines')).toEqual(machines);
    expect(cloud.resources('virtualMachines').map(({ properties }) => properties.vmId)).toEqual(
      expect.arrayContaining(made),
    );
    expect(namesOf('networkInterfaces')).toEqual(machines.map((name) => `${name}-nic`));
    expect(cloud.resources('disks').filter(({ managedBy }) => !managedBy)).toEqual([]);
    for (const type of [
      'resourceGroups',
      'virtualNetworks',
      'networkSecurityGroups',
      'routeTables',
      'publicIPAddresses',
    ]) {
      expect(namesOf(type)).toHaveLength(1);
    }
  });

  it('met every kind of fault, and waited as long as it was told to', () => {
    const faults = cloud.requests.filter(({ injected }) => injected);
    expect(faults.map(({ status }) => status)).toEqual(expect.arrayContaining([429, 500, 503, 401, 0]));
    const [throttled, again] = cloud.writes().filter(({ path }) => path.includes('/routeTables/'));
    expect(throttled).toMatchObject({ status: 429, retryAfter: 3 });
    expect(again.time - throttled.time).toBeGreaterThanOrEqual(3000);
  });

  it('with its record damaged, is left by a forced delete, whose command deletes it through the same faults', async () => {
    for (const file of ['cluster.json', 'cluster.spare.json']) writeFileSync(join(user.folder, 'out', file), '{');
    const { code, stderr } = await user.attempt(['delete', 'cluster', '--dir', 'out', '--yes', '--force']);
    expect({ code, stderr }).toEqual({ code: 0, stderr: expect.stringContaining('machines are') });
    expect(namesOf('virtualMachines')).toHaveLength(3);
    const [, command] = /To delete it later: slipway (.*)/.exec(stderr);
    const env = { AZURE_CLIENT_ID: clientId, AZURE_CLIENT_SECRET: clientSecret };
    await user.onHost(['sh', '-c', `"$0" ${command} --yes`, launcher], { env });
    expect(cloud.resources()).toEqual([]);
  });
});
