// What the front adds to govmomi's vCenter simulator, with no machines.
import { afterAll, expect, test } from 'vitest';
import { startVsphere } from '../support/vsphere/api.ts';
import { clientOf, collector, option, tag, valueIn } from '../support/vsphere/samples.ts';

const api = await startVsphere();
afterAll(api.stop);
const { find } = api.byHand;
const { call, task, read, rest, clone, ...client } = clientOf(api);
const before = await api.inventory();
const one = '/DC0/vm/one';
const reconfigure = (...spec) => task('ReconfigVM_Task', one, tag('spec', ...spec));
const change = (operation, ...rest) => tag('deviceChange', tag('operation', operation), ...rest);

function disk({ key = -1, file = '', unit, gigabytes }) {
  const backing = tag(
    'backing xsi:type="VirtualDiskFlatVer2BackingInfo"',
    tag('fileName', file),
    tag('diskMode', 'persistent'),
  );
  const place = tag('controllerKey', 1000) + tag('unitNumber', unit);
  return tag(
    'device xsi:type="VirtualDisk"',
    tag('key', key),
    backing,
    place,
    tag('capacityInKB', gigabytes * 2 ** 20),
  );
}

function card(key, network) {
  const backing = tag('backing xsi:type="VirtualEthernetCardNetworkBackingInfo"', tag('deviceName', network));
  return tag('device xsi:type="VirtualVmxnet3"', tag('key', key), backing);
}

test('only the right password signs in, and sessions expire', async () => {
  await expect(client.login('wrong')).rejects.toThrow('InvalidLoginFault');
  await expect(client.restLogin('wrong')).rejects.toThrow(/^401/);
  await Promise.all([client.login(), client.restLogin()]);
  expect(await api.openSessions()).toBe(2);
  await api.expireSessions();
  await expect(call('CreateFolder', '/DC0/vm', tag('name', 'x'))).rejects.toThrow('NotAuthenticatedFault');
  await expect(rest('GET', 'tagging/tag')).rejects.toThrow(/^401/);
  await Promise.all([client.login(), client.restLogin()]);
});

test('a request must follow the WSDL', async () => {
  await expect(clone('x', tag('memoryMB', 2048) + tag('numCPUs', 2))).rejects.toThrow(
    /Unexpected element tag.*numCPUs/,
  );
  await expect(clone('x', tag('extraConfig', tag('key', 'a'), tag('value', 'b')))).rejects.toThrow('no xsi:type');
  await expect(call('CreateFolder', '/DC0/vm')).rejects.toThrow('Required property name');
  await expect(read([await find(api.template)], 'config.colour')).rejects.toThrow('InvalidPropertyFault');
});

test('a clone has no config until its task ends, then all of its spec, and leaves the template alone', async () => {
  const instanceUuid = '11111111-2222-4333-8444-555555555555';
  const hardware = tag('numCPUs', 4) + tag('numCoresPerSocket', 2) + tag('memoryMB', 4096);
  const template = await find(api.template);
  api.settings.taskMs = 3000;
  const config = tag('instanceUuid', instanceUuid) + hardware + option('a', 'b') + tag('vAppConfigRemoved', true);
  const started = await client.startClone('one', config);
  api.settings.taskMs = 1;
  expect(await read([await find(one)], 'config.uuid')).not.toContain('propSet');
  await client.ended(started);
  const made = await find(one);
  expect(valueIn(await read([made], 'config.uuid'), 'val')).toBe(made.uuid);
  expect(made).toMatchObject({ instanceUuid, cpus: 4, coresPerSocket: 2, memoryMB: 4096, hasVApp: false });
  expect(made).toMatchObject({ pool: '/DC0/host/DC0_C1/Resources', disks: [{ file: '[LocalDS_1] one/one.vmdk' }] });
  expect(made.cards[0].mac).not.toBe(template.cards[0].mac);
  expect(await find(api.template)).toEqual(template);
  await expect(clone('one')).rejects.toThrow('DuplicateName');
  await expect(clone('two', tag('numCPUs', 3) + tag('numCoresPerSocket', 2))).rejects.toThrow('numCoresPerSocket');
  expect(await find('/DC0/vm/two')).toBeUndefined();
});

test('devices and options change as in vCenter', async () => {
  const first = { key: 2000, file: '[LocalDS_1] one/one.vmdk', unit: 0 };
  const create = (unit) => change('add', tag('fileOperation', 'create'), disk({ unit, gigabytes: 5 }));
  await expect(reconfigure(change('edit', disk({ ...first, gigabytes: 1 })))).rejects.toThrow('cannot shrink');
  await expect(reconfigure(create(7))).rejects.toThrow('InvalidDeviceSpec');
  await expect(reconfigure(change('add', card(-1, 'DC0_DVPG0')))).rejects.toThrow('no such network');
  const cards = [
    change('remove', card(4000, 'VM Network')),
    ...[-1, -2].map((key) => change('add', card(key, 'VM Network'))),
  ];
  await reconfigure(
    ...cards,
    change('edit', disk({ ...first, gigabytes: 30 })),
    create(1),
    option('a', ''),
    option('c', 'd'),
  );
  const made = await find(one);
  expect(made.extraConfig).toEqual({ c: 'd' });
  expect(made.disks.map(({ gigabytes }) => gigabytes)).toEqual([30, 5]);
  expect(made.cards.map(({ key }) => key)).toEqual([4000, 4001]);
});

test('a guest reports its address and shuts down, unless it never boots', async () => {
  const mend = api.neverBoot('one');
  await task('PowerOnVM_Task', one);
  await api.update();
  await expect(call('ShutdownGuest', one)).rejects.toThrow('ToolsUnavailableFault');
  await expect(task('Destroy_Task', one)).rejects.toThrow('InvalidPowerState');
  await expect(reconfigure(tag('numCPUs', 8))).rejects.toThrow('CpuHotPlugNotSupported');
  mend();
  await api.update();
  expect(valueIn(await read([await find(one)], 'guest.net'), 'ipAddress')).toBe('192.0.2.100');
  await call('ShutdownGuest', one);
  await api.update();
  expect(await find(one)).toMatchObject({ isOn: false, hasTools: false });
});

test('lists come in pages, whose tokens serve once', async () => {
  api.settings.pageSize = 1;
  const first = await read([await find(one), await find(api.template)], 'name');
  const next = () => call('ContinueRetrievePropertiesEx', collector, tag('token', valueIn(first, 'token')));
  expect([valueIn(first, 'val'), valueIn(await next(), 'val')]).toEqual(['one', 'ubuntu']);
  await expect(next()).rejects.toThrow('InvalidArgumentFault');
  api.settings.pageSize = 100;
});

test('the nearest role decides what is allowed', async () => {
  const role = (name, path, ...privileges) => ({ name, objects: [{ path }], privileges, propagate: true });
  await api.grant([role('wide', '/DC0', 'Folder.Create'), role('narrow', '/DC0/vm/shared')]);
  await call('CreateFolder', '/DC0/vm', tag('name', 'mine'));
  await expect(call('CreateFolder', '/DC0/vm/shared', tag('name', 'mine'))).rejects.toThrow(
    '<privilegeId>Folder.Create',
  );
  await expect(clone('two')).rejects.toThrow('VirtualMachine.Provisioning.DeployTemplate');
  expect(api.refusals()[0]).toEqual({ method: 'CreateFolder', privilege: 'Folder.Create', path: '/DC0/vm/shared' });
  await api.grant();
});

test('faults come before a call takes effect, after it, or as its task ends', async () => {
  const make = () => call('CreateFolder', '/DC0/vm/mine', tag('name', 'inner'));
  api.fail({ method: 'CreateFolder' });
  api.fail({ method: 'CreateFolder', hangUp: true, afterEffect: true });
  api.fail({ taskFault: 'NoDiskSpace' });
  await expect(make()).rejects.toThrow(/^503/);
  await expect(make()).rejects.toThrow('hang up');
  await expect(make()).rejects.toThrow('DuplicateNameFault');
  await expect(clone('two')).rejects.toThrow('Insufficient disk space');
  expect(api.injected()).toBe(3);
});

test('tags keep to their category, and go with their object', async () => {
  const spec = { name: 'c', description: '', cardinality: 'SINGLE', associable_types: ['VirtualMachine'] };
  const category = await rest('POST', 'tagging/category', { create_spec: spec });
  const make = (name) => rest('POST', 'tagging/tag', { create_spec: { name, description: '', category_id: category } });
  const [a, b] = [await make('a'), await make('b')];
  const attach = (id, { type, id: value }) =>
    rest('POST', `tagging/tag-association/id:${id}?~action=attach`, { object_id: { type, id: value } });
  const attached = () => rest('POST', `tagging/tag-association/id:${a}?~action=list-attached-objects`);
  await expect(make('a')).rejects.toThrow('already_exists');
  await attach(a, await find(one));
  await expect(attach(b, await find(one))).rejects.toThrow('cardinality');
  await expect(attach(a, await find('/DC0/vm/mine'))).rejects.toThrow('cannot be associated');
  expect(await attached()).toHaveLength(1);
  await task('Destroy_Task', one);
  expect(await attached()).toEqual([]);
  await rest('DELETE', `tagging/category/id:${category}`);
});

test('a folder takes its VMs along, and they the volumes that are still attached', async () => {
  await clone('two', '', '/DC0/vm/mine/inner');
  const two = '/DC0/vm/mine/inner/two';
  for (const name of ['kept', 'lost']) await api.byHand.attachVolume(two, name);
  const detach = change('remove', disk({ key: 2001, unit: 1, gigabytes: 1 }));
  await task('ReconfigVM_Task', two, tag('spec', detach));
  const gone = await find(two);
  await task('Destroy_Task', '/DC0/vm/mine');
  expect(await api.inventory()).toEqual([...before, 'file /DC0/datastore/LocalDS_1/fcd/kept.vmdk'].sort());
  await expect(call('PowerOnVM_Task', gone)).rejects.toThrow('ManagedObjectNotFoundFault');
});
