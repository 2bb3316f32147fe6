// What the simulated Redfish service refuses, and how it misbehaves on request.
import { Agent, fetch } from 'undici';
import { afterAll, afterEach, expect, test } from 'vitest';
import { startRack } from '../support/metal/rack.ts';

const rack = await startRack({ hosts: ['plain', 'idrac', 'ilo'].map((flavour) => ({ name: flavour, flavour })) });
const dispatcher = new Agent({ connect: { ca: rack.ca } });
afterAll(() => Promise.all([dispatcher.destroy(), rack.stop()]));
afterEach(() => {
  Object.assign(rack.settings, { powerMs: 0, lateReads: 0, pageSize: 50 });
  for (const host of rack.hosts) host.cutPower();
});

/** A path that does not begin with /redfish is below the system's. */
async function call(name, method, path, body, headers) {
  const { url, systemPath, username, password } = rack.host(name).bmc;
  const usual = { authorization: `Basic ${btoa(`${username}:${password}`)}`, 'content-type': 'application/json' };
  const options = { method, dispatcher, body: JSON.stringify(body), headers: { ...usual, ...headers } };
  const response = await fetch(url + (path.startsWith('/redfish') ? '' : systemPath) + path, options);
  const json = JSON.parse((await response.text()) || '{}');
  const id = json.error?.['@Message.ExtendedInfo'][0].MessageId.split('.').at(-1);
  return { outcome: [response.status, id].join(' ').trim(), json, headers: response.headers };
}
const outcome = async (...args) => (await call(...args)).outcome;
const power = async (name) => (await call(name, 'GET', '')).json.PowerState;
const reset = '/Actions/ComputerSystem.Reset';
const once = { Boot: { BootSourceOverrideEnabled: 'Once', BootSourceOverrideTarget: 'Pxe' } };
const dellDrive = '/redfish/v1/Managers/iDRAC.Embedded.1/VirtualMedia/CD/Actions/VirtualMedia';
const hpeDrive = '/redfish/v1/Managers/1/VirtualMedia/2/Actions/VirtualMedia';
const Image = 'http://127.0.0.1:1/boot.iso';

test.each([
  ['401 NoValidSession', 'plain', 'POST', reset, { ResetType: 'On' }, { authorization: 'Basic eDp5' }],
  ['415 HeaderInvalid', 'plain', 'POST', reset, { ResetType: 'On' }, { 'content-type': 'text/plain' }],
  ['400 MalformedJSON', 'plain', 'POST', reset, ['On']],
  ['400 ActionParameterMissing', 'plain', 'POST', reset, {}],
  ['400 ActionParameterValueNotInList', 'ilo', 'POST', reset, { ResetType: 'ForceOn' }],
  ['409 PSU501', 'idrac', 'POST', reset, { ResetType: 'ForceOff' }],
  ['405 OperationNotAllowed', 'plain', 'PUT', '', once],
  ['404 ResourceMissingAtURI', 'idrac', 'GET', '/VirtualMedia'],
  ['400 PropertyNotWritable', 'plain', 'PATCH', '', { PowerState: 'On' }],
  ['400 PropertyUnknown', 'plain', 'PATCH', '', { Boot: { Target: 'Pxe' } }],
  ['400 PropertyValueNotInList', 'plain', 'PATCH', '', { Boot: { BootSourceOverrideTarget: 'PXE' } }],
  ['428 PreconditionRequired', 'ilo', 'PATCH', '', once],
  ['412 PreconditionFailed', 'plain', 'PATCH', '', once, { 'if-match': 'W/"0"' }],
  ['500 VRM0009', 'idrac', 'POST', `${dellDrive}.EjectMedia`, {}],
  ['400 ActionParameterValueFormatError', 'idrac', 'POST', `${dellDrive}.InsertMedia`, { Image: `${Image}?a` }],
  ['400 ActionParameterNotSupported', 'ilo', 'POST', `${hpeDrive}.InsertMedia`, { Image, Inserted: true }],
  ['400 CouldNotEstablishConnection', 'ilo', 'POST', `${hpeDrive}.InsertMedia`, { Image }],
])('%s changes nothing', async (expected, ...request) => {
  const writes = rack.writes();
  expect(await outcome(...request)).toBe(expected);
  expect(rack.writes()).toEqual(writes);
});

test('sessions are few, and end when they are deleted', async () => {
  const { username: UserName, password: Password } = rack.host('plain').bmc;
  const signIn = () => call('plain', 'POST', '/redfish/v1/SessionService/Sessions', { UserName, Password });
  const { headers } = await signIn();
  for (let more = 0; more < 7; more++) await signIn();
  expect((await signIn()).outcome).toBe('503 SessionLimitExceeded');
  const token = { 'x-auth-token': headers.get('x-auth-token') };
  expect(await outcome('plain', 'DELETE', headers.get('location'), undefined, token)).toBe('204');
  expect(await outcome('plain', 'GET', '', undefined, token)).toBe('401 NoValidSession');
});

test('a collection comes in pages', async () => {
  rack.settings.pageSize = 1;
  const first = (await call('ilo', 'GET', '/EthernetInterfaces')).json;
  const second = (await call('ilo', 'GET', first['Members@odata.nextLink'])).json;
  expect([first, second].map(({ Members }) => Members.map((one) => one['@odata.id'].slice(-6)))).toEqual([
    ['NIC.1/'],
    ['NIC.2/'],
  ]);
  expect(second).not.toHaveProperty(['Members@odata.nextLink']);
});

test('power takes time, and reads come late', async () => {
  Object.assign(rack.settings, { powerMs: 600_000, lateReads: 1 });
  expect(await outcome('ilo', 'POST', reset, { ResetType: 'On' })).toBe('200 Success');
  expect([await power('ilo'), await power('ilo')]).toEqual(['Off', 'PoweringOn']);
  expect(await outcome('ilo', 'PATCH', '', once, { 'if-match': '*' })).toBe('400 UnableToModifyDuringSystemPOST');
});

test('a fault comes before a call takes effect, or after', async () => {
  for (const afterEffect of [false, true]) {
    rack.fail({ host: 'plain', method: 'POST', afterEffect });
    expect(await outcome('plain', 'POST', reset, { ResetType: 'On' })).toBe('503 ServiceTemporarilyUnavailable');
    expect(await power('plain')).toBe(afterEffect ? 'On' : 'Off');
  }
});

test('an override for one boot is used up, and a lasting one is not', async () => {
  const host = rack.host('idrac');
  for (const BootSourceOverrideEnabled of ['Once', 'Continuous']) {
    await call('idrac', 'PATCH', '', { Boot: { BootSourceOverrideEnabled, BootSourceOverrideTarget: 'Cd' } });
    host.history.length = 0;
    for (let boots = 0; boots < 2; boots++) {
      host.pressPower();
      await host.settled();
    }
    expect(host.history.filter((event) => event === 'boot from cd')).toHaveLength(host.override ? 2 : 1);
    expect(Boolean(host.override)).toBe(BootSourceOverrideEnabled === 'Continuous');
  }
});

test('an unplugged BMC refuses connections until it is back', async () => {
  const { bmc } = rack.host('idrac');
  bmc.unplug();
  await expect(power('idrac')).rejects.toThrow('fetch failed');
  await bmc.plugIn();
  expect(await power('idrac')).toBe('Off');
});
