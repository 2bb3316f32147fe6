// Less common changes to a cluster's resources, against the simulated cloud with no real machines.
import { expect, test } from 'vitest';
import { ClusterResources } from '../../src/providers/azure/resources/cluster-resources.ts';
import { armTemplate } from '../../src/providers/azure/resources/template.ts';
import { sampleGroup } from '../support/azure/samples.ts';
import { clouds, clusterOn, layoutOf, namesIn, refused, small } from '../unit/azure-arm-helpers.ts';

test.each(clouds)('on %s the template deploys what slipway would have made', async (kind, azure) => {
  const { sim, resources, layout, task, names } = await clusterOn(
    { kind },
    { ...azure, tags: { note: "[concat('a')]" } },
    small,
  );
  const { template, parameters } = armTemplate(layout);
  await sim.arm('PUT', '/resourceGroups/demo', { location: sim.location });
  await sim.arm('PUT', '/resourceGroups/demo/providers/Microsoft.Resources/deployments/d', {
    properties: { mode: 'Incremental', template, parameters: parameters.parameters },
  });
  expect(await resources.plan(layout, task)).toEqual([]);
  const [machine] = sim.resources('virtualMachines');
  expect(machine.tags.note).toBe("[concat('a')]");
  expect(String(sim.customDataOf(machine.id))).toBe('#cloud-config\n');
  await resources.destroy(task);
  expect(names().filter((name) => name !== 'd')).toEqual(['demo']);
});

test.each(['hub', 'public'])('on %s a control plane stops, is removed and comes back', async (kind) => {
  const groups = { 'control-plane': { count: 2, etcdDisk: { sizeGB: 16 } } };
  const { sim, resources, layout, task, names, idOf } = await clusterOn({ kind }, {}, groups);
  const [first, name] = namesIn(layout.groups[0].machines);
  await Promise.all([first, name].map((one) => resources.ensureMachine(layout, one, task)));
  expect(sim.writes().filter(({ path }) => path.endsWith('/demo-vnet'))).toHaveLength(1);
  const whole = names();
  const balancer = async (which) => (await sim.arm('GET', idOf(`Network/loadBalancers/${which}`))).properties;
  const members = async (which) =>
    (await balancer(which)).backendAddressPools[0].properties.backendIPConfigurations.length;

  expect([await members('demo-api'), await members('demo-api-internal')]).toEqual([2, 2]);

  await resources.power(name, 'restart', task);
  await resources.power(name, 'deallocate', task);
  await resources.ensureMachine(layout, name, task);
  expect((await resources.machines(task)).map(({ running }) => running)).toEqual([true, true]);

  await resources.removeMachine(name, task);
  expect(names()).toEqual(whole.filter((one) => !one.startsWith(name)));
  expect(namesIn((await balancer('demo-api')).inboundNatRules)).toEqual([`ssh-${first}`]);
  await expect(resources.power(name, 'start', task)).rejects.toMatchObject({ code: 'machine-missing' });
  // This one leaves its disks and interface behind.
  await sim.arm('DELETE', idOf(`Compute/virtualMachines/${first}`));
  await resources.apply(layout, task);
  expect(names()).toEqual(whole);
  expect(refused(sim)).toEqual([]);
});

test.each(['virtualMachines/', 'virtualMachineScaleSets/', 'disks/', 'loadBalancers/', 'publicIPAddresses/'])(
  'the next run mends one of the %s that failed',
  async (path) => {
    const { sim, resources, layout, task } = await clusterOn({}, {}, small);
    sim.fail({ method: 'PUT', path, when: 'late', code: 'AllocationFailed' });
    await expect(resources.apply(layout, task)).rejects.toMatchObject({ exitCode: 4 });
    await resources.apply(layout, task);
    expect(sim.resources().filter(({ properties }) => properties?.provisioningState === 'Failed')).toEqual([]);
    expect((await resources.machines(task)).map(({ running }) => running)).toEqual([true, true]);
  },
);

test('an identity that is switched on later reaches the control planes, and is deleted though switched off again', async () => {
  const { sim, cloud, resources, layout, task, names } = await clusterOn({ kind: 'public' });
  await resources.apply(layout, task);
  const managed = { ...layout, azure: { ...layout.azure, identity: { managed: true } } };
  await new ClusterResources(cloud, managed).apply(managed, task);
  expect(namesIn(sim.resources('virtualMachines').filter(({ identity }) => identity))).toEqual(['demo-control-plane1']);
  await resources.destroy(task);
  expect(names()).toEqual([]);
});

test('a borrowed group and subnet are as they were, and a private cluster has no public address', async () => {
  const { sim, cloud, configOf, task, names } = await clusterOn({ kind: 'public' });
  const group = await sampleGroup(sim);
  await group.addNic('theirs', { privateIPAllocationMethod: 'Static', privateIPAddress: '10.0.0.9' });
  await group.put('Network/loadBalancers/demo-internal', {}, { sku: { name: 'Standard' } });
  const before = sim.resources();
  const { id: subnetId } = group.inSubnet.subnet;
  const azure = configOf({ resourceGroup: 'SAMPLE', private: true, location: undefined });
  const layout = layoutOf(azure, {
    'control-plane': { count: 1, subnetId },
    set: { count: 1, set: 'scaleSet', subnetId },
  });
  const resources = new ClusterResources(cloud, layout);
  await expect(resources.check(layout, task)).rejects.toThrow('is 10.0.0.0/24, which does not hold 10.240.200.1');
  layout.groups[0].machines[0].address = '10.0.0.200';
  layout.api.internalAddress = undefined;
  await resources.check(layout, task);
  await resources.apply(layout, task);
  expect(names('publicIPAddresses')).toEqual([]);
  expect(await resources.apiAddress(task)).toEqual({ internalAddress: expect.stringMatching(/^10\.0\.0\./) });
  expect(await resources.borrowedSubnet(subnetId, task)).toEqual({
    range: '10.0.0.0/24',
    taken: ['10.0.0.9', (await resources.machines(task))[1].address],
  });
  await resources.destroy(task);
  expect(sim.resources()).toEqual(before);
});

test.each([409, 403])('a borrowed identity keeps the role that it has, where Azure answers %i', async (status) => {
  const azure = { identity: { managed: true, userAssigned: 'theirs' } };
  const { sim, resources, layout, task, idOf } = await clusterOn({ kind: 'public' }, azure);
  const { location, subscriptionId } = sim;
  await sim.arm('PUT', '/resourceGroups/demo', { location });
  const identity = await sim.arm('PUT', idOf('ManagedIdentity/userAssignedIdentities/theirs'), { location });
  const roleDefinitionId = `/subscriptions/${subscriptionId}/providers/Microsoft.Authorization/roleDefinitions/b24988ac-6180-42a0-ab88-20f7382dd24c`;
  await sim.arm('PUT', idOf('Authorization/roleAssignments/11111111-0000-4000-8000-000000000000'), {
    properties: { roleDefinitionId, principalId: identity.properties.principalId },
  });
  const before = sim.resources();
  if (status === 403) sim.fail({ method: 'PUT', path: 'roleAssignments', status, code: 'AuthorizationFailed' });
  await resources.apply(layout, task);
  expect(sim.writes().filter(({ path }) => path.includes('roleAssignments'))).toMatchObject([{ status }]);
  expect(await resources.plan(layout, task)).toEqual([]);
  await resources.destroy(task);
  expect(sim.resources()).toEqual(before);
  expect(armTemplate(layout).template.resources[0]).toSatisfy(({ name, tags }) => name === 'theirs' && !tags);
});
