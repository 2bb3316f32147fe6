// A private cluster in the user's own network, on machines that its template made, and its repairs.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { cloudForTests } from '../support/azure/for-tests.ts';
import { sampleGroup } from '../support/azure/samples.ts';
import { statusIn } from '../support/azure/status.ts';
import { fetched } from '../support/cache.ts';

await fetched('1.34');
const cloud = await cloudForTests({ kind: 'hub', operatorInside: true });
const user = cloud.newUser(cloud.signInEnv);
const slipway = (...args) => user.run([...args, '--dir', 'out']);
const status = () => statusIn(user, 'out');
const own = await sampleGroup(cloud, 'own');
const vmOf = (name) => cloud.resources('virtualMachines').find((vm) => vm.name === `inside-${name}`);
const scaleSet = () => cloud.resources('virtualMachineScaleSets')[0];
let borrowed;

describe('a private cluster in a borrowed network', { timeout: 900_000 }, () => {
  it('is installed on the machines that its template made', async () => {
    await own.addNic('other', { privateIPAllocationMethod: 'Static', privateIPAddress: '10.0.0.254' });
    borrowed = cloud.resources().map(({ id }) => id);
    const group = { count: 1, vmSize: 'Standard_D2_v2', vnetSubnetId: own.inSubnet.subnet.id };
    const properties = {
      orchestratorProfile: {
        orchestratorRelease: '1.34',
        kubernetesConfig: {
          networkPlugin: 'kubenet',
          serviceCidr: '10.96.0.0/16',
          dnsServiceIP: '10.96.0.10',
          privateCluster: { enabled: true },
        },
      },
      customCloudProfile: { portalURL: cloud.portalUrl },
      masterProfile: { ...group, dnsPrefix: 'inside', firstConsecutiveStaticIP: '10.0.0.100' },
      agentPoolProfiles: [
        { ...group, name: 'single', availabilityProfile: 'AvailabilitySet' },
        { ...group, name: 'set', availabilityProfile: 'VirtualMachineScaleSets' },
      ],
      linuxProfile: { adminUsername: 'keeper', ssh: { publicKeys: [{ keyData: '' }] } },
    };
    writeFileSync(
      join(user.folder, 'model.json'),
      JSON.stringify({ apiVersion: 'vlabs', location: 'local', properties }),
    );
    await user.run(['aks-engine', 'generate', '-m', 'model.json', '-o', 'out', '-g', 'own']);
    expect(cloud.requests).toEqual([]);

    const [template, { parameters }] = ['', '.parameters'].map((part) =>
      JSON.parse(readFileSync(join(user.folder, `out/azuredeploy${part}.json`), 'utf8')),
    );
    const deployment = `${own.id}/providers/Microsoft.Resources/deployments/first`;
    await cloud.arm('PUT', deployment, { properties: { mode: 'Incremental', template, parameters } });
    const machines = cloud.vms();
    await slipway('create', 'cluster');
    expect(machines).toHaveLength(3);
    expect(cloud.vms()).toEqual(machines);
    expect(await status()).toMatchObject({ server: 'https://10.0.0.110:6443', faults: [] });
    expect(await cloud.vm('inside-single').sh('ls /sys/class/net')).toContain('slipway.vx');
    await slipway('check');
  });

  it('makes a deleted machine again at its address, and starts one that is deallocated', async () => {
    const { nodes } = await status();
    await cloud.arm('DELETE', vmOf('single').id);
    await slipway('apply', '--yes');
    expect((await status()).nodes).toEqual(nodes);
    await cloud.arm('POST', `${vmOf('single').id}/deallocate`);
    expect(await user.json(['start', '--dir', 'out'])).toMatchObject({ started: ['inside-single'] });
  });

  it('lets new instances join with the credential that a rotation has made', async () => {
    const before = cloud.customDataOf(scaleSet().id).toString();
    await slipway('rotate-certs');
    const [credential] = /[a-z0-9]{6}\.[a-z0-9]{16}/.exec(before);
    expect(cloud.customDataOf(scaleSet().id).toString()).not.toContain(credential);
    await slipway('scale', '--pool', 'set', '--count', '2');
    expect((await status()).nodes.filter(({ pool, ready }) => pool === 'set' && ready)).toHaveLength(2);
  });

  it("refuses a kubelet that claims to be one of the cloud's machines", async () => {
    const node = {
      apiVersion: 'v1',
      kind: 'Node',
      metadata: { name: 'stranger' },
      spec: { providerID: 'azure:///any' },
    };
    const asKubelet = ['--as=system:node:stranger', '--as-group=system:nodes'];
    const create = ['kubectl', '--dir', 'out', '--', 'create', ...asKubelet, '-f', '-'];
    expect((await user.attempt(create, { input: JSON.stringify(node) })).stderr).toContain(
      "Only the cloud's controller",
    );
  });

  it('grows to three control planes', async () => {
    await slipway('scale', '--pool', 'control-plane', '--count', '3');
    const { nodes, faults } = await status();
    expect(faults).toEqual([]);
    expect(nodes.slice(0, 3).map(({ address }) => address)).toEqual(['10.0.0.100', '10.0.0.101', '10.0.0.102']);
  });

  it('leaves what it borrowed', async () => {
    await slipway('delete', 'cluster', '--yes');
    const left = cloud.resources().filter(({ id }) => !id.includes('/deployments/'));
    expect(left.map(({ id }) => id)).toEqual(borrowed);
  });
});
