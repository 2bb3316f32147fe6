// Installing and releasing hosts, on loopback. Their firmware fetches what is served, and their systems are records.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { quietTask } from '../../src/base/events.ts';
import { settingsFrom } from '../../src/base/settings.ts';
import { powerLimits } from '../../src/providers/baremetal/bmc/power.ts';
import { greetingAt } from '../../src/providers/baremetal/greeting.ts';
import { openPlatform } from '../../src/providers/baremetal/platform.ts';
import { loadSpec } from '../../src/spec/load.ts';
import { startRack } from '../support/metal/rack.ts';

// No host here has an sshd.
vi.mock('../../src/providers/baremetal/greeting.ts', async (real) => ({ ...(await real()), greetingAt: vi.fn() }));

// What ignores the button is not given a whole minute.
powerLimits.shutdownMs = 300;

const boot = { machines: new Map(['a', 'b', 'spare'].map((name) => [name, `#cloud-config\nhostname: ${name}\n`])) };

/** A control plane `a`, a worker `b` and a spare. `open` gives the platform as a new command has it. */
async function setUp({ a, b, spare } = {}) {
  const rack = await startRack({ hosts: Object.entries({ a, b, spare }).map(([name, own]) => ({ name, ...own })) });
  const folder = mkdtempSync(join(tmpdir(), 'slipway-metal-'));
  const [opened, said] = [[], []];
  greetingAt.mockReset();
  onTestFinished(async () => {
    await Promise.all([rack.stop(), ...opened.map((platform) => platform.close())]);
    rmSync(folder, { recursive: true });
  });
  async function open(changes = {}, { env, isFolderLost } = {}) {
    const hosts = rack.entries().map((entry) => {
      const { bmc, ...others } = changes[entry.name] ?? {};
      return { ...entry, ...others, ...(entry.bmc && { bmc: { ...entry.bmc, ...bmc } }) };
    });
    const baremetal = { osImage: rack.osImage, bootServer: { address: '127.0.0.1', port: 0 }, hosts };
    const config = { name: 'demo', provider: { baremetal }, pools: [{ name: 'worker', count: 1 }] };
    const { spec } = await loadSpec({ config }, { checkHost: false, checkVersion: false });
    const settings = settingsFrom({ ...rack.env, SLIPWAY_OFFLINE: '', ...env });
    opened.push(openPlatform({ name: 'demo', id: 'demo-1', folder, settings, spec, isFolderLost }, spec));
    return opened.at(-1);
  }
  const task = { ...quietTask(), emit: ({ message }) => said.push(message) };
  async function install(platform, ...names) {
    await Promise.all(names.map((name) => platform.ensureMachine(name, boot, task)));
    for (const name of names) await vi.waitUntil(() => rack.host(name).runsSystem, { timeout: 20_000 });
  }
  return { rack, open, task, said, install };
}

const contents = ({ disks }) => disks.map(({ content }) => content);
const at = (address) => ({ network: { addresses: [`${address}/24`] } });

test('only the hinted disk is written, once, and a delete turns off only what was installed', async () => {
  const twoDisks = [{ content: 'old data' }, { serial: 'ROOT', gigabytes: 960 }];
  const { rack, open, task, install } = await setUp({ a: { disks: twoDisks, isOn: true }, spare: { isOn: true } });
  const changes = { a: { rootDeviceHints: { serialNumber: 'ROOT' } } };
  const [platform, a] = [await open(changes), rack.host('a')];
  expect((await platform.erasures(['a', 'b'], { anew: false }, task)).map(({ disk }) => disk)).toEqual([
    expect.stringMatching(/^the one disk that matches \(serial number ROOT\), by its BMC .*960 GB/),
    expect.stringMatching(/^its only disk, by its BMC .*480 GB/),
  ]);
  expect(rack.writes()).toEqual([]);

  await install(platform, 'a', 'b');
  expect(a.history[0]).toBe('shut down');
  expect(contents(a)).toEqual(['old data', 'the installed system']);
  expect(a).toMatchObject({
    media: undefined,
    override: undefined,
    bootDocument: { userData: boot.machines.get('a') },
  });
  await platform.close();

  const [later, writes] = [await open(changes), rack.writes()];
  await install(later, 'a', 'b');
  expect(await later.erasures(['a', 'b'], { anew: false }, task)).toEqual([]);
  expect(rack.writes()).toEqual(writes);
  expect((await later.evidence(task))['hosts.txt']).toMatch(/^a \(MAC .*"power":"on".*\/dev\/sdb/);
  await later.destroy(task);
  expect(rack.hosts.map(({ isOn }) => isOn)).toEqual([false, false, true]);
  expect(await later.owned(task)).toEqual([]);
});

test('every fault is told at once, before any host is touched', async () => {
  const { rack, open, task } = await setUp();
  rack.host('b').bmc.unplug();
  await expect((await open({ a: { bmc: { password: 'not-the-one' } } })).settle(task)).rejects.toMatchObject({
    code: 'hosts-not-ready',
    message: expect.stringMatching(/\n {2}The BMC of a .* password\.\n {2}The BMC of b .* does not answer/),
  });
  await rack.host('b').bmc.plugIn();
  const ofAnother = await open({ b: { bootMACAddress: '52:54:00:00:00:99' } });
  await expect(ofAnother.settle(task)).rejects.toMatchObject({ code: 'boot-mac-unknown' });
  expect(rack.writes()).toEqual([]);
});

test('a spare that is out of order is warned of', async () => {
  const { open, task, said } = await setUp();
  await (await open({ spare: { bmc: { password: 'not-the-one' } } })).settle(task);
  expect(said).toEqual([expect.stringMatching(/^A spare could not be used as it is\. The BMC of spare /)]);
});

test("another cluster's live host is refused, unless only its user can start it", async () => {
  const { rack, open, task, said } = await setUp({ b: { bmc: 'none' } });
  greetingAt.mockImplementation(async (address) => address && { clusterId: 'other-2' });
  const platform = await open({ a: at('192.0.2.10'), b: at('192.0.2.11') });
  await expect(platform.erasures(['a', 'b'], { anew: false }, task)).rejects.toMatchObject({
    code: 'host-taken',
    message: expect.stringMatching(/:\n {2}At 192\.0\.2\.10, the address of a, runs a host of the cluster other-2\.$/),
  });
  expect(said).toEqual(['At 192.0.2.11, the address of b, runs a host of the cluster other-2.']);
  expect(rack.writes()).toEqual([]);
});

test('offline, disks are listed and no BMC is asked', async () => {
  const { rack, open, task } = await setUp();
  const platform = await open(
    { a: { rootDeviceHints: { deviceName: '/dev/sdb' } } },
    { env: { SLIPWAY_OFFLINE: '1' } },
  );
  expect(await platform.erasures(['a'], { anew: false }, task)).toMatchObject([{ machine: 'a', disk: '/dev/sdb' }]);
  await expect(platform.settle(task)).rejects.toMatchObject({ code: 'offline' });
  expect(rack.requests).toEqual([]);
});

test('with two disks and no hint, neither is erased', async () => {
  const { rack, open, install } = await setUp({ a: { disks: [{ content: 'one' }, { content: 'two' }] } });
  await expect(install(await open(), 'a')).rejects.toMatchObject({ code: 'no-root-disk' });
  expect(contents(rack.host('a'))).toEqual(['one', 'two']);
  expect(rack.host('a').media).toBeUndefined();
});

test('a host that never boots is disarmed when the wait ends, and is installed by the next run', async () => {
  const { rack, open, task, install } = await setUp({ b: { neverBoots: true } });
  const [platform, b, limit] = [await open(), rack.host('b'), new AbortController()];
  const waiting = platform.ensureMachine('b', boot, { ...task, signal: limit.signal });
  await vi.waitUntil(() => b.history.includes('hangs in its self-test'), { timeout: 20_000 });
  limit.abort();
  await expect(waiting).rejects.toThrow(/abort/);
  expect((await platform.sight('b', task)).account).toMatch(/never reported: .* Its disk is untouched\.$/);
  expect(b).toMatchObject({ media: undefined, override: undefined, installs: 0 });
  await platform.close();
  b.neverBoots = false;
  await install(await open(), 'b');
  expect(b.installs).toBe(1);
});

test("a disk that cannot be written fails its host in the installer's words", async () => {
  const { open, install } = await setUp({ a: { disks: [{ fault: 'I/O error' }] } });
  await expect(install(await open(), 'a')).rejects.toThrow(/^The host a was not installed: .*I\/O error/);
});

test('a host that is interrupted with half an image is not taken for installed', async () => {
  const interrupt = new AbortController();
  const whileWriting = () => new Promise(() => interrupt.abort());
  const { rack, open, task, install } = await setUp({ a: { whileWriting } });
  const platform = await open();
  await expect(platform.ensureMachine('a', boot, { ...task, signal: interrupt.signal })).rejects.toThrow(/abort/);
  expect((await platform.sight('a', task)).account).toContain('began to write its disk');
  await platform.close();
  rack.host('a').whileWriting = undefined;
  await install(await open(), 'a');
  expect(contents(rack.host('a'))).toEqual(['the installed system']);
});

test('a dead BMC holds up neither a node that runs nor its removal, and a delete names it', async () => {
  const { rack, open, task, said, install } = await setUp();
  await install(await open(), 'a', 'b');
  rack.host('b').bmc.unplug();
  greetingAt.mockResolvedValue({ clusterId: 'demo-1' });
  const platform = await open();
  expect(await platform.machines(task)).toContainEqual({ name: 'b', running: true });
  await expect(platform.destroy(task)).rejects.toThrow(/Not all hosts could be powered off.*\n {2}The BMC of b /);
  expect(rack.host('a').isOn).toBe(false);
  await platform.removeMachine('b', task);
  expect(said.at(-1)).toMatch(/^b has left the cluster, but may still be on/);
  expect(await platform.owned(task)).toEqual([]);
});

test.each([false, true])(
  'a host that now greets for another cluster stays on (folder lost: %s)',
  async (isFolderLost) => {
    const { rack, open, task, install } = await setUp();
    const changes = { a: at('192.0.2.10'), b: at('192.0.2.11') };
    await install(await open(changes), 'a', 'b');
    greetingAt.mockImplementation(async (address) => ({ clusterId: address === '192.0.2.10' ? 'demo-1' : 'other-2' }));
    await (await open(changes, { isFolderLost })).destroy(task);
    expect(rack.hosts.map(({ isOn }) => isOn)).toEqual([false, true, false]);
  },
);

test.each([
  ['the next create', ({ install }, platform) => install(platform, 'a')],
  ['a delete', ({ task }, platform) => platform.destroy(task)],
])('a host that missed the installer and runs its old system is shut down by %s', async (_title, goOn) => {
  const site = await setUp({ a: { neverBoots: true } });
  const [platform, a, limit] = [await site.open(), site.rack.host('a'), new AbortController()];
  const waiting = platform.ensureMachine('a', boot, { ...site.task, signal: limit.signal });
  await vi.waitUntil(() => a.history.includes('hangs in its self-test'), { timeout: 20_000 });
  limit.abort();
  await expect(waiting).rejects.toThrow(/abort/);
  await platform.close();
  Object.assign(a, { neverBoots: false, runsSystem: true, history: [] });
  await goOn(site, await site.open());
  expect(a.history[0]).toBe('shut down');
  expect(a.history).not.toContain('power off');
});

test("a node's BMC address that now leads to another server switches nothing", async () => {
  const { rack, open, task, said, install } = await setUp({ spare: { isOn: true } });
  await install(await open(), 'a');
  const [a, , spare] = rack.entries();
  const [platform, writes] = [await open({ a: { bmc: spare.bmc }, spare: { bmc: a.bmc } }), rack.writes()];
  await expect(platform.restart('a', task)).rejects.toMatchObject({ code: 'boot-mac-unknown' });
  await expect(platform.ensureMachine('a', boot, task)).rejects.toMatchObject({ code: 'boot-mac-unknown' });
  await platform.destroy(task);
  expect(said.at(-1)).toMatch(/^a has the port .* nothing is powered off by it\.$/);
  expect(rack.writes()).toEqual(writes);
});

test('a host whose sshd has lost the mark stays on, and one that never had it does not', async () => {
  const { rack, open, task, said, install } = await setUp();
  const platform = await open({ a: at('192.0.2.10'), b: at('192.0.2.11') });
  await install(platform, 'a', 'b');
  greetingAt.mockImplementation(async (address) => ({ clusterId: address === '192.0.2.10' ? 'demo-1' : undefined }));
  for (const name of ['a', 'b']) await platform.met(name, task);
  greetingAt.mockResolvedValue({ clusterId: undefined });
  await platform.destroy(task);
  expect(said.at(-1)).toMatch(/^The address of a now answers for a system that slipway did not install/);
  expect(rack.hosts.map(({ isOn }) => isOn)).toEqual([true, false, false]);
});

test('a BMC that stays busy does not hold up a node that runs', async () => {
  const { rack, open, task, said, install } = await setUp();
  const [platform, { askMs }] = [await open(), powerLimits];
  await install(platform, 'a');
  powerLimits.askMs = 100;
  onTestFinished(() => void Object.assign(powerLimits, { askMs }));
  rack.failEvery(1);
  greetingAt.mockResolvedValue({ clusterId: 'demo-1' });
  expect(await platform.machines(task)).toEqual([{ name: 'a', running: true }]);
  expect(said.at(-1)).toBe('The BMC of a has not told in 0.1 s whether it is on.');
});
