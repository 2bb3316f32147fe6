// What real Redfish services are known to do and the simulated ones do not, each played by a few canned answers.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { quietTask } from '../../src/base/events.ts';
import { complainer } from '../../src/providers/baremetal/bmc/bmc.ts';
import { RedfishBmc } from '../../src/providers/baremetal/bmc/redfish.ts';

const task = quietTask();
const at = (path) => ({ '@odata.id': path });
const boot = { isoUrl: 'http://127.0.0.1:1/boot.iso', isUefi: true };
const system = {
  PowerState: 'Off',
  Boot: { BootSourceOverrideEnabled: 'Disabled', BootSourceOverrideTarget: 'None', BootSourceOverrideMode: 'UEFI' },
  Actions: { '#ComputerSystem.Reset': { target: '/reset' } },
  Links: { ManagedBy: [at('/manager')] },
  VirtualMedia: at('/media'),
};
const slot = { MediaTypes: ['DVD'], Inserted: false, Actions: { '#VirtualMedia.InsertMedia': { target: '/insert' } } };
const refusal = (status, ...messages) => [status, { error: { '@Message.ExtendedInfo': messages } }];

/** An answer is a body, or a function of the request that gives status, body and headers. */
async function bmcWith(answers) {
  const all = { 'GET /system': system, 'GET /media': { Members: [at('/cd')] }, 'GET /cd': slot, ...answers };
  const [writes, pauses] = [[], []];
  const server = createServer(async (request, response) => {
    const call = `${request.method} ${request.url}`;
    const sent = { body: JSON.parse((await text(request)) || 'null'), etag: request.headers['if-match'] };
    const answer = all[call] ?? (() => [request.method === 'GET' ? 404 : 204]);
    const [status, body, headers] = typeof answer === 'function' ? answer(sent) : [200, answer];
    if (request.method !== 'GET' && status < 300) writes.push([call, sent.body]);
    response.writeHead(status, headers).end(body && JSON.stringify(body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const origin = `http://127.0.0.1:${server.address().port}`;
  const pause = async (ms) => void pauses.push(ms);
  const access = { origin, login: { user: 'u', password: 'p' }, tls: {}, complain: complainer('h', origin), pause };
  return { bmc: new RedfishBmc(access, { systemPath: '/system', usesMedia: true }), writes, pauses };
}

const inTurn =
  (...answers) =>
  () =>
    answers.length > 1 ? answers.shift() : answers[0];
const oneBoot = (target) => ({ Boot: { BootSourceOverrideEnabled: 'Once', BootSourceOverrideTarget: target } });

test('a task is followed to its end, and its failure is told', async () => {
  const accepted = () => [202, { TaskState: 'New' }, { location: '/task' }];
  const done = await bmcWith({ 'POST /reset': accepted, 'GET /task': inTurn([202], [202], [204]) });
  await done.bmc.press('on', task);
  expect(done.pauses).toHaveLength(2);
  const ended = { TaskState: 'Exception', Messages: [{ Message: 'No power supply.' }] };
  const failed = await bmcWith({
    'POST /reset': accepted,
    'GET /task': inTurn([200, { TaskState: 'Running' }], [200, ended]),
  });
  await expect(failed.bmc.press('on', task)).rejects.toThrow(/gave up a task: No power supply\.$/);
});

test('a busy BMC gets the pause that it asks for, and not for ever', async () => {
  const { bmc, pauses } = await bmcWith({ 'GET /system': () => [503, undefined, { 'retry-after': '30' }] });
  await expect(bmc.power(task)).rejects.toThrow(/answered GET \/system with 503/);
  expect(new Set(pauses)).toEqual(new Set([30_000]));
});

test("a refusal has the BMC's own words, on one line and with no control character", async () => {
  const said = [{ Message: 'Needs\n\x1b[2Ja licence.' }, { MessageId: 'iLO.2.Key', MessageArgs: ['Advanced'] }];
  const { bmc } = await bmcWith({ 'POST /insert': () => refusal(400, ...said) });
  await expect(bmc.bootOnce(boot, task)).rejects.toThrow(/with 400: Needs \[2Ja licence\. iLO\.2\.Key Advanced\.$/);
});

test.each([['"7"'], [undefined]])('a weak tag that is refused is tried as %s', async (wanted) => {
  const { bmc, writes } = await bmcWith({
    'GET /system': () => [200, system, { etag: 'W/"7"' }],
    'PATCH /system': ({ etag }) => [etag === wanted ? 204 : 412],
  });
  await bmc.bootOnce(boot, task);
  expect(writes.at(-1)).toEqual(['PATCH /system', oneBoot('Cd')]);
});

test('optional parameters are sent only once they are missed', async () => {
  const insert = ({ body }) => {
    const missing = ['TransferProtocolType', 'TransferMethod'].find((name) => !body[name]);
    return missing ? refusal(400, { MessageId: 'Base.PropertyMissing', RelatedProperties: [`#/${missing}`] }) : [204];
  };
  const { bmc, writes } = await bmcWith({ 'POST /insert': insert });
  await bmc.bootOnce(boot, task);
  expect(writes[0][1]).toEqual({ Image: boot.isoUrl, TransferProtocolType: 'HTTP', TransferMethod: 'Stream' });
});

test('a drive with no actions is patched', async () => {
  const { bmc, writes } = await bmcWith({ 'GET /cd': { MediaTypes: ['CD'], Inserted: true } });
  await bmc.bootOnce(boot, task);
  expect(writes.slice(0, 2)).toEqual([
    ['PATCH /cd', { Image: null, Inserted: false }],
    ['PATCH /cd', { Image: boot.isoUrl, Inserted: true, WriteProtected: true }],
  ]);
});

const Attributes = { 'ServerBoot.1.BootOnce': 'Enabled', 'ServerBoot.1.FirstBootDevice': 'VCD-DVD' };
test.each([
  [
    'a Supermicro',
    { Manufacturer: 'Supermicro', Boot: { 'BootSourceOverrideTarget@Redfish.AllowableValues': ['Cd', 'UsbCd'] } },
    ['PATCH /system', oneBoot('UsbCd')],
  ],
  ['a Dell', { Manufacturer: 'Dell Inc.' }, ['PATCH /manager/Attributes', { Attributes }]],
  ['pending settings', { '@Redfish.Settings': { SettingsObject: at('/pending') } }, ['PATCH /pending', oneBoot('Cd')]],
])('the override of %s', async (_title, own, expected) => {
  const { bmc, writes } = await bmcWith({
    'GET /system': { ...system, ...own },
    'GET /pending': { Boot: system.Boot },
    'GET /manager/Attributes': { Attributes: { 'ServerBoot.1.FirstBootDevice': 'Normal' } },
  });
  await bmc.bootOnce(boot, task);
  expect(writes.slice(1)).toEqual([expected]);
});

test('a link or a redirect to another origin is followed only on this one', async () => {
  const { bmc } = await bmcWith({
    'GET /system': () => [308, undefined, { location: 'http://127.0.0.1:1/moved' }],
    'GET /moved': { ...system, PowerState: 'On' },
  });
  expect(await bmc.power(task)).toBe('on');
});

test('ports of which the BMC knows nothing are not listed, nor empty bays', async () => {
  const { bmc } = await bmcWith({
    'GET /system': { ...system, EthernetInterfaces: at('/ports'), Storage: at('/gone'), SimpleStorage: at('/simple') },
    'GET /ports': { Members: [at('/port')] },
    'GET /port': { MACAddress: '00:00:00:00:00:00', PermanentMACAddress: null },
    'GET /simple': { Members: [at('/hba')] },
    'GET /hba': { Devices: [{ Name: 'Bay 1' }, { Name: 'Bay 2', Status: { State: 'Absent' } }] },
  });
  expect(await bmc.check(task)).toMatchObject({ macs: [], drives: [{ name: 'Bay 1' }] });
});

test.each([
  ['its USB link', [{ Id: 'ToManager' }, { Links: { HostInterface: at('/usb') } }], 0],
  ['placeholders', [{ Id: 'ToManager' }, { InterfaceEnabled: false }], 0],
  ['a port that is down beside one that is up', [{ InterfaceEnabled: false }, { InterfaceEnabled: true }], 2],
])("the host's ports, where the BMC lists %s", async (_title, [first, second], count) => {
  const { bmc } = await bmcWith({
    'GET /system': { ...system, EthernetInterfaces: at('/ports') },
    'GET /ports': { Members: [at('/1'), at('/2')] },
    'GET /1': { MACAddress: '52:54:00:00:00:01', ...first },
    'GET /2': { MACAddress: '52:54:00:00:00:02', ...second },
  });
  expect(await bmc.macs(task)).toHaveLength(count);
});

test('a boot setting whose job waits for the host to start is not waited out, but one that fails is told', async () => {
  const whoseJobIs = async (TaskState) => {
    const answers = { 'PATCH /system': () => [202, {}, { location: '/job' }], 'GET /job': { TaskState } };
    return (await bmcWith(answers)).bmc.bootOnce(boot, task);
  };
  await expect(whoseJobIs('Pending')).resolves.toBeUndefined();
  await expect(whoseJobIs('Exception')).rejects.toThrow(/gave up a task/);
});
