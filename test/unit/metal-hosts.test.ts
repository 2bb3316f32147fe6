// What a host is offered, how it is known again, and what its BMC is spoken to with.
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { quietTask } from '../../src/base/events.ts';
import { settingsFrom } from '../../src/base/settings.ts';
import { greetingAt } from '../../src/providers/baremetal/greeting.ts';
import { offerFor } from '../../src/providers/baremetal/host-offer.ts';
import { obtainIpmitool } from '../../src/release/ipmitool.ts';
import { hostPlatform } from '../../src/release/target.ts';
import { bareMetalOf } from '../../src/spec/baremetal.ts';

const mac = '52:54:00:00:00:01';
const ipv4 = { enabled: true, address: [{ ip: '192.0.2.10', 'prefix-length': 24 }] };
const port = (name, address, more) => ({ name, type: 'ethernet', 'mac-address': address, ...more });
const bond = { name: 'bond0', type: 'bond', 'link-aggregation': { mode: 'active-backup', port: ['eno1', 'eno2'] } };
const vlan = { name: 'nodes', type: 'vlan', vlan: { 'base-iface': 'bond0', id: 7 }, ipv4 };
const ports = (ofSecond) => [port('eno1', mac), port('eno2', '52:54:00:00:00:02', ofSecond)];
const cidr = '192.0.2.10/24';

test.each([
  ['nothing', {}, {}],
  [
    'a static address',
    { network: { addresses: [cidr], gateway: '192.0.2.1' } },
    { address: { cidr, gateway: '192.0.2.1' } },
  ],
  ['a VLAN on a bond', { networkConfig: { interfaces: [...ports(), bond, vlan] } }, { address: { cidr }, vlan: 7 }],
  ['an address on another port', { networkConfig: { interfaces: ports({ ipv4 }) } }, {}],
])("the installer's network, given %s", (_title, own, expected) => {
  const provider = { baremetal: { hosts: [{ name: 'a', bootMACAddress: mac, ...own }] } };
  const { address, vlan } = offerFor(bareMetalOf({ provider, networking: {} }).hosts[0], 'demo-1', '');
  expect({ address, vlan }).toEqual(expected);
});

test.each([
  ['SSH-2.0-OpenSSH_9.2p1 Debian-2 slipway/demo-1\r\n', { clusterId: 'demo-1' }],
  ['SSH-2.0-OpenSSH_9.2p1 Debian-2\r\nx slipway/demo-1\r\n', { clusterId: undefined }],
  ['HTTP/1.1 400 slipway/demo-1\r\n', undefined],
  ['', undefined],
])('the greeting %j', async (line, expected) => {
  const server = createServer((socket) => socket.on('error', () => {}).end(line));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  expect(await greetingAt('127.0.0.1', quietTask(), server.address().port)).toEqual(expected);
});

test.runIf(hostPlatform() === 'linux/amd64')(
  "with no way out, ipmitool comes from the installer's folder",
  async () => {
    const folder = mkdtempSync(join(tmpdir(), 'slipway-metal-'));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    const settings = {
      ...settingsFrom({ SLIPWAY_OFFLINE: '1', SLIPWAY_INSTALLER: folder }),
      cache: join(folder, 'cache'),
    };
    await expect(obtainIpmitool(settings, quietTask())).rejects.toMatchObject({
      code: 'not-cached',
      hint: expect.stringContaining('fetch --installer'),
    });
    mkdirSync(join(folder, 'ipmitool'));
    expect((await obtainIpmitool(settings, quietTask())).at(-1)).toBe(join(folder, 'ipmitool/ipmitool'));
  },
);
