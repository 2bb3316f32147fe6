import { describe, expect, test } from 'vitest';
import { withoutReadOnly } from '../../src/providers/azure/arm/bodies.ts';
import { ClusterResources } from '../../src/providers/azure/resources/cluster-resources.ts';
import { offlinePlan } from '../../src/providers/azure/resources/plan.ts';
import { clouds, clusterOn, layoutOf, namesIn, recordingTask, refused, small } from './azure-arm-helpers.ts';

const mixed = {
  'control-plane': { count: 2, etcdDisk: { sizeGB: 16 } },
  worker: { count: 1 },
  set: { count: 2, set: 'scaleSet' },
};
const allOf = (layout) => [...namesIn(offlinePlan(layout)), 'demo-control-plane1-osdisk'].sort();
const apartFromInstances = (names) => names.filter((name) => !/vmss_|^nic$/.test(name));

describe.each(clouds)('on %s', (kind, azure) => {
  test('a cluster is planned, made, found, left alone and deleted', async () => {
    const { sim, resources, layout, task, names } = await clusterOn({ kind }, azure, mixed);
    await resources.check(layout, task);
    expect(await resources.plan(layout, task)).toEqual(offlinePlan(layout));
    expect(sim.writes()).toEqual([]);

    await resources.apply(layout, task);
    const found = Object.fromEntries((await resources.machines(task)).map((one) => [one.name, one]));
    expect(found).toMatchObject({
      'demo-control-plane1': { group: 'control-plane', address: '10.240.200.1', running: true },
      'demo-worker1': { address: '10.240.201.1' },
      'demo-set-vmss000000': { group: 'set', address: expect.stringMatching(/^10\.240\./), running: true },
      'demo-set-vmss000001': { scaleSet: 'demo-set-vmss' },
    });
    const [group] = found['demo-control-plane1'].id.split('/providers/');
    const { properties } = await sim.arm('GET', `${group}/providers/Microsoft.Network/loadBalancers/demo-api`);
    const ports = properties.inboundNatRules.map((rule) => [rule.name, rule.properties.frontendPort]);
    expect(Object.fromEntries(ports)).toMatchObject({ 'ssh-demo-control-plane1': 22, 'ssh-demo-control-plane2': 2201 });
    expect(await resources.apiAddress(task)).toMatchObject({
      fqdn: `demo.${sim.location}.${sim.settings.dnsSuffix}`,
      internalAddress: '10.240.255.250',
    });

    const writes = sim.writes().length;
    expect(await resources.plan(layout, task)).toEqual([]);
    await resources.apply(layout, task);
    expect(sim.writes()).toHaveLength(writes);

    expect(namesIn(await resources.owned(task))).toEqual(
      expect.arrayContaining([...namesIn(offlinePlan(layout)), 'demo-worker1-osdisk']),
    );
    await resources.destroy(task);
    await resources.destroy(task);
    expect(names()).toEqual([]);
    expect(refused(sim)).toEqual([]);
    expect(task.events).toEqual([]);
  });

  test('it ends rightly through 429s, 500s, cut lines and expired tokens', async () => {
    const { sim, resources, layout, task, names } = await clusterOn({ kind }, azure, small);
    sim.failEvery(4);
    await resources.check(layout, task);
    await resources.apply(layout, task);
    expect(apartFromInstances(names())).toEqual(allOf(layout));
    await resources.destroy(task);
    expect(names()).toEqual([]);
    expect(new Set(sim.requests.map(({ status }) => status))).toSatisfy((seen) =>
      [0, 401, 429, 500, 503].every((one) => seen.has(one)),
    );
  });

  test('a run that is cut off after each write in turn makes nothing twice, and a delete leaves nothing', async () => {
    const { sim, cloud, layout, names } = await clusterOn(
      { kind, lateBy: { polls: 3, milliseconds: 30 } },
      azure,
      small,
    );
    /** Like a kill, an abort lets nothing be tidied up, and the next run knows only what the cloud tells it. */
    async function inPieces(method, work) {
      for (let runs = 1; ; runs++) {
        const stop = new AbortController();
        sim.nextRequest({ method, path: '/subscriptions' }).then(() => stop.abort(new Error('killed')));
        try {
          await work(new ClusterResources(cloud, layout), recordingTask(stop.signal));
          return runs;
        } catch (error) {
          if (error.message !== 'killed') throw error;
        }
      }
    }
    expect(await inPieces('PUT', (resources, task) => resources.apply(layout, task))).toBeGreaterThan(5);
    expect(apartFromInstances(names())).toEqual(allOf(layout));
    expect(await new ClusterResources(cloud, layout).machines(recordingTask())).toHaveLength(2);
    expect(await inPieces('DELETE', (resources, task) => resources.destroy(task))).toBeGreaterThan(5);
    expect(names()).toEqual([]);
  });
});

test('what Kubernetes and the operator changed stays through a scale, and their disks through a delete', async () => {
  const { sim, resources, layout, task, names, idOf } = await clusterOn({ kind: 'public' });
  await resources.apply(layout, task);
  const edit = async (path, change) => {
    const resource = await sim.arm('GET', idOf(path));
    change(resource.properties);
    await sim.arm('PUT', resource.id, withoutReadOnly(resource.type, resource));
  };
  const make = (path, more) => sim.arm('PUT', idOf(path), { location: sim.location, ...more });
  const standard = { sku: { name: 'Standard' }, properties: { publicIPAllocationMethod: 'Static' } };
  const address = await make('Network/publicIPAddresses/demo-a1', {
    ...standard,
    tags: { 'k8s-azure-cluster-name': 'demo' },
  });
  const volume = await make('Compute/disks/pvc-1', {
    tags: { 'kubernetes.io-created-for-pv-name': 'pvc-1', 'slipway-cluster': layout.owner },
    properties: { diskSizeGB: 1, creationData: { createOption: 'Empty' } },
  });
  await edit('Network/loadBalancers/demo', (balancer) => {
    balancer.frontendIPConfigurations.push({ name: 'a1', properties: { publicIPAddress: { id: address.id } } });
    balancer.backendAddressPools.push({ name: 'demo' });
  });
  await edit('Network/networkInterfaces/demo-worker1-nic', ({ ipConfigurations: [{ properties }] }) =>
    properties.loadBalancerBackendAddressPools.push({
      id: idOf('Network/loadBalancers/demo/backendAddressPools/demo'),
    }),
  );
  await edit('Network/networkSecurityGroups/demo-nsg', (group) => {
    const [ssh] = group.securityRules;
    group.securityRules = [{ name: 'a1-TCP-80', properties: { ...ssh.properties, priority: 500 } }, ssh];
    ssh.properties.sourceAddressPrefix = '192.0.2.0/24';
  });
  await edit('Network/virtualNetworks/demo-vnet', ({ subnets }) => delete subnets[0].properties.routeTable);
  const { tags } = await sim.arm('GET', idOf('Compute/disks/demo-worker1-osdisk'));
  await make('Compute/disks/rescued', { tags, properties: { diskSizeGB: 1, creationData: { createOption: 'Empty' } } });
  await edit('Network/routeTables/demo-routes', ({ routes }) =>
    routes.push({ name: 'pods', properties: { addressPrefix: '10.244.0.0/24', nextHopType: 'None' } }),
  );
  await edit('Compute/virtualMachines/demo-worker1', ({ storageProfile }) => {
    storageProfile.dataDisks = [{ lun: 0, createOption: 'Attach', managedDisk: { id: volume.id } }];
  });

  // A new tag has every resource written.
  const azure = { ...layout.azure, tags: { new: 'tag' }, loadBalancer: { outboundAddresses: 2 } };
  await resources.apply(layoutOf(azure, { 'control-plane': { count: 2 }, worker: { count: 2 } }), task);
  const read = async (path) => {
    const { tags, properties } = await sim.arm('GET', idOf(path));
    expect(tags.new).toBe('tag');
    return properties;
  };
  const frontends = (await read('Network/loadBalancers/demo')).frontendIPConfigurations;
  expect(namesIn(frontends)).toEqual(['demo-outbound-ip1', 'a1', 'demo-outbound-ip2']);
  expect((await read('Network/networkSecurityGroups/demo-nsg')).securityRules).toMatchObject([
    { name: 'a1-TCP-80' },
    { name: 'slipway-ssh', properties: { sourceAddressPrefix: '192.0.2.0/24' } },
  ]);
  expect(namesIn((await read('Network/routeTables/demo-routes')).routes)).toEqual(['pods']);
  const [{ properties: configuration }] = (await read('Network/networkInterfaces/demo-worker1-nic')).ipConfigurations;
  expect(configuration.loadBalancerBackendAddressPools).toHaveLength(2);
  expect((await read('Network/virtualNetworks/demo-vnet')).subnets[0].properties.routeTable).toBeUndefined();
  expect((await read('Compute/virtualMachines/demo-worker1')).storageProfile.dataDisks).toHaveLength(1);

  await resources.destroy(task);
  expect(names()).toEqual(['demo', 'pvc-1', 'rescued']);
  expect(task.events).toMatchObject([{ code: 'resource-group-kept', message: expect.stringContaining('disks/pvc-1') }]);
});

test('a scale set keeps a capacity that was raised outside, and takes new user data', async () => {
  const pool = (count, userData) => ({ 'control-plane': { count: 0 }, set: { count, set: 'scaleSet', userData } });
  const { sim, resources, layout, task, idOf } = await clusterOn({ kind: 'public' }, {}, pool(1, 'first'));
  const id = idOf('Compute/virtualMachineScaleSets/demo-set-vmss');
  const capacity = async () => (await resources.scaleSets(task))[0].capacity;
  await resources.ensureScaleSet(layout, 'set', task);
  await sim.arm('PATCH', id, { sku: { capacity: 3 } });
  await resources.apply(layoutOf(layout.azure, pool(1, 'second')), task);
  expect([await capacity(), String(sim.customDataOf(id))]).toEqual([3, 'second']);

  await resources.removeMachine('demo-set-vmss000001', task);
  expect(namesIn(await resources.machines(task))).toEqual(['demo-set-vmss000000', 'demo-set-vmss000002']);
  expect(await capacity()).toBe(2);
  await resources.ensureScaleSet(layoutOf(layout.azure, pool(4, 'second')), 'set', task, { resize: true });
  expect(await capacity()).toBe(4);
  await resources.power('demo-set-vmss000002', 'deallocate', task);
  expect(namesIn((await resources.machines(task)).filter(({ running }) => !running))).toEqual(['demo-set-vmss000002']);
  await resources.removeGroup('set', task);
  expect(await resources.scaleSets(task)).toEqual([]);
});

test("another cluster's resources of the same names are neither changed nor deleted", async () => {
  const { sim, cloud, resources, layout, task } = await clusterOn({});
  await resources.apply(layout, task);
  const writes = sim.writes().length;
  const twin = { ...layout, owner: 'owner-2' };
  const others = new ClusterResources(cloud, twin);
  await expect(others.check(twin, task)).rejects.toThrow("exists, and is another slipway cluster's");
  await expect(others.apply(twin, task)).rejects.toMatchObject({ code: 'not-ours' });
  await expect(others.power('demo-control-plane1', 'restart', task)).rejects.toMatchObject({ code: 'machine-missing' });
  await others.removeMachine('demo-control-plane1', task);
  await others.destroy(task);
  expect(sim.writes()).toHaveLength(writes);
});

describe('before anything is made', () => {
  test.each(['hub', 'public'])('%s tells every size and image that it lacks', async (kind) => {
    const { sim, resources, layout, task } = await clusterOn(
      { kind },
      {},
      {
        'control-plane': { count: 1, size: 'Standard_D99_v2' },
        old: { count: 1, image: { publisher: 'Canonical', offer: 'UbuntuServer', sku: '16.04-LTS' } },
        own: { count: 1, customImage: { name: 'base', resourceGroup: 'images' } },
        full: { count: 1, size: 'Standard_D1_v2', dataDisks: Array(5).fill({ sizeGB: 1 }) },
      },
    );
    const { exitCode, message } = await resources.check(layout, task).catch((error) => error);
    expect(exitCode).toBe(4);
    expect(message.split('\n').slice(1)).toEqual(
      ['size Standard_D99_v2', 'no image Canonical:UbuntuServer:16.04-LTS:latest', 'images/base', '5 data disks'].map(
        (text) => expect.stringContaining(text),
      ),
    );
    expect(sim.writes()).toEqual([]);
  });

  test('a quota is named, and counts only what is still to be made', async () => {
    const { sim, resources, layout, task } = await clusterOn({ quotas: { cores: 3 } });
    await expect(resources.check(layout, task)).rejects.toMatchObject({
      code: 'quota-exceeded',
      exitCode: 4,
      message: expect.stringMatching(/quota cores .*in local is 3\. 0 are in use, and 4 more are needed/),
    });
    // The cloud's own refusal reads the same, and the run after a raise carries on.
    await expect(resources.apply(layout, task)).rejects.toMatchObject({
      code: 'quota-exceeded',
      exitCode: 4,
      message: expect.stringMatching(/quota limits of Core/),
    });
    sim.settings.quotas.cores = 4;
    await resources.check(layout, task);
    await resources.apply(layout, task);
    expect(await resources.machines(task)).toHaveLength(2);
  });

  test('what the identity may not read is a warning', async () => {
    const { sim, resources, layout, task } = await clusterOn({ kind: 'public' });
    sim.fail({ path: '/skus', status: 403, code: 'AuthorizationFailed' });
    await resources.check(layout, task);
    expect(task.events).toMatchObject([{ code: 'not-checked' }]);
  });
});
