// What slipway's dnsmasq says on a link where no other server speaks.
import { existsSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { dirname } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { openSockets } from '../support/cloud/sockets.ts';
import { operatorOnLink } from '../support/qemu/operator.ts';
import { standInInstaller } from '../support/qemu/stand-in.ts';
import { patiently } from '../support/user.ts';

const { link, user, startCreate } = await operatorOnLink();
const [one, two, stranger] = ['01', '02', '99'].map((last) => `52:54:00:00:00:${last}`);
const hosts = [one, two].map((bootMACAddress, index) => ({ name: `host-${index + 1}`, bootMACAddress }));
const create = startCreate('answers', standInInstaller(user.folder).osImage, hosts);
const sockets = openSockets({ inNetwork: [...link.atSwitch, 'env'] }, {});
const socket = await sockets.open('bind', '0.0.0.0', 68);
socket.setBroadcast(true);
afterAll(async () => {
  create.child.kill();
  await create.ended;
  socket.close();
  sockets.close();
});

const text = (code, value) => [code, value.length, ...Buffer.from(value)];
const [discover, request] = [1, 3].map((type) => [53, 1, type]);
const rom = (architecture) => [...text(60, `PXEClient:Arch:0000${architecture}:UNDI:002001`), 93, 2, 0, architecture];
const ipxe = [...rom(7), ...text(77, 'iPXE')];
const firstMenuItem = [43, 7, 71, 4, 0x80, 0, 0, 0, 255];
const replies = [];
socket.on('message', (reply) => replies.push(reply));
let lastId = 0;

/** Sends a DHCP message, and gives a way to look for its replies. To port 4011 goes a client that has its address. */
function send(mac, options, port = 67) {
  const id = ++lastId;
  const packet = Buffer.alloc(548);
  packet.set([1, 1, 6, 0, 0, 0, id >> 8, id & 255, 0, 0, 0x80, 0, ...(port === 67 ? [] : [192, 0, 2, 1])]);
  packet.write(mac.replaceAll(':', ''), 28, 'hex');
  packet.set([99, 130, 83, 99, ...options, 55, 4, 1, 3, 43, 60, 255], 236);
  socket.send(packet, port, port === 67 ? '255.255.255.255' : '192.0.2.2');
  return () => replies.filter((reply) => reply.readUInt32BE(4) === id);
}

async function replyTo(...message) {
  const found = send(...message);
  await expect.poll(found, patiently).toHaveLength(1);
  return found()[0];
}

/** dnsmasq takes each port's messages in order, so it has passed over one once it has answered the next. */
async function isIgnored(mac, options, port = 67) {
  const found = send(mac, options, port);
  await replyTo(two, [...(port === 67 ? discover : request), ...rom(7)], port);
  return found().length === 0;
}

const fileFor = async (mac, identity) =>
  (await replyTo(mac, [...request, ...identity], 4011)).toString('latin1', 108, 236).split('\0')[0];
const addressIn = (reply) => reply.subarray(16, 20).join('.');
const curl = (...args) => user.attemptOnHost(['curl', '-sSf', ...args]);

function dnsmasqs() {
  const network = readlinkSync(link.atOperator[1].replace('--net=', ''));
  return readdirSync('/proc').flatMap((pid) => {
    try {
      const words = readFileSync(`/proc/${pid}/cmdline`, 'utf8').split('\0');
      const config = words.find((word) => word.startsWith('--conf-file='))?.replace('--conf-file=', '');
      return config && readlinkSync(`/proc/${pid}/ns/net`) === network ? [{ pid, words, config }] : [];
    } catch {
      return [];
    }
  });
}

test('a listed card is told what to boot, and is given no address', async () => {
  await create.until((said) => hosts.every(({ name }) => said.includes(`${name} has no BMC`)));
  for (const identity of [rom(0), rom(7), ipxe]) {
    const offer = await replyTo(one, [...discover, ...identity]);
    expect([offer.includes('PXEClient'), addressIn(offer)]).toEqual([true, '0.0.0.0']);
  }
  expect(await fileFor(one, [...rom(0), ...firstMenuItem])).toBe('undionly.kpxe');
  expect(await fileFor(one, rom(7))).toBe('ipxe.efi');
  expect((await curl('tftp://192.0.2.2/ipxe.efi')).stdout.slice(0, 2)).toBe('MZ');
  expect(await isIgnored(one, discover)).toBe(true);
  expect(await isIgnored(one, [...request, 50, 4, 192, 0, 2, 50])).toBe(true);
  // At port 4011 it repeats the address that the client says it has.
  expect(new Set(replies.map(addressIn))).toEqual(new Set(['0.0.0.0', '192.0.2.1']));
});

test("each card is led to its own installer, and to nobody's boot document", async () => {
  for (const mac of [one, two]) {
    const script = await fileFor(mac, ipxe);
    expect((await curl(script)).stdout).toContain(`slipway.mac=${mac}`);
    expect((await curl(new URL('seed.iso', script).href)).stderr).toContain('404');
  }
});

test('a card that is not listed hears nothing', async () => {
  for (const identity of [[], rom(0), rom(7), ipxe]) {
    expect(await isIgnored(stranger, [...discover, ...identity])).toBe(true);
    expect(await isIgnored(stranger, [...request, ...identity], 4011)).toBe(true);
    expect(await isIgnored(stranger, [...request, ...identity, ...firstMenuItem], 4011)).toBe(true);
  }
});

test('nor does one whose installer has ended', async () => {
  await curl('--data-binary', 'stage=failed\nreason=its disk broke', new URL('report', await fileFor(one, ipxe)).href);
  await create.until((said) => said.includes('its disk broke'));
  await expect.poll(() => isIgnored(one, [...discover, ...rom(7)]), patiently).toBe(true);
});

test('dnsmasq runs without root, and ends when slipway is killed', async () => {
  const { pid, config } = dnsmasqs().find(({ words }) => words[0] !== 'sh');
  expect(readFileSync(`/proc/${pid}/status`, 'utf8')).toMatch(/^Uid:\s+[1-9]/m);
  create.child.kill('SIGKILL');
  await expect.poll(dnsmasqs, patiently).toEqual([]);
  expect(existsSync(dirname(config))).toBe(false);
  expect(await user.onHost(['ss', '-Hlntu'])).toBe('');
});
