import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import { quietTask } from '../../src/base/events.ts';
import { settingsFrom } from '../../src/base/settings.ts';
import { checkNetboot, openNetboot } from '../../src/providers/baremetal/netboot/netboot.ts';
import { standInInstaller } from '../support/qemu/stand-in.ts';
import { checkout, run } from '../support/user.ts';

vi.mock('../../src/base/resources.ts', () => ({ readResource: async () => '' }));

const folder = mkdtempSync(join(tmpdir(), 'slipway-netboot-'));
afterAll(() => rmSync(folder, { recursive: true }));
const { env, osImage } = standInInstaller(folder);
const task = quietTask();
const settingsWith = (more) =>
  settingsFrom({ ...env, SLIPWAY_CACHE: join(folder, 'cache'), SLIPWAY_OFFLINE: '', no_proxy: '*', ...more });
const options = { settings: settingsWith({}), image: osImage, address: '127.0.0.1', port: 0, pxeMacs: [] };
const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');
const oneDisk = 'address=192.0.2.11\n\nname=sda\nbytes=480000000000\nserial=S1\n';

async function ask(url, { body, ...more } = {}) {
  const asked = request(url, { method: body === undefined ? 'GET' : 'POST', agent: false, ...more });
  const [response] = await once(asked.end(body), 'response');
  return { status: response.statusCode, headers: response.headers, body: await buffer(response) };
}

async function serving(more) {
  const netboot = await openNetboot({ ...options, ...more }, task);
  onTestFinished(netboot.close);
  return async (number, rest) => {
    const document = { userData: `secret of host ${number}`, metaData: `instance-id: ${number}`, networkConfig: '{}' };
    const host = { name: `host-${number}`, mac: `52:54:00:00:00:0${number}`, method: 'media', document, ...rest };
    const offer = await netboot.offer(host);
    return { offer, at: (name, how) => ask(new URL(name, offer.isoUrl), how) };
  };
}

/** Of cdrkit. */
function isoinfo(image, ...args) {
  const file = join(folder, 'read.iso');
  writeFileSync(file, image);
  return String(execFileSync(join(checkout, '.tools/bin/isoinfo'), ['-i', file, ...args]));
}

describe('the boot server', () => {
  it('takes a host from its offer to its installed disk, and then has nothing for it', async () => {
    const beforeReboot = vi.fn(async () => {});
    const { offer, at } = await (await serving())(1, { beforeReboot });
    expect(String((await at('boot.ipxe')).body)).toMatch(/^#!ipxe\nkernel http.* slipway.mac=52:54:00:00:00:01/);
    expect(offer.stage()).toBe('loading');
    const orders = String((await at('start', { body: oneDisk })).body);
    expect(orders).toContain('action=install\ndisk=sda\n');
    expect(orders).toContain(`sha256=${sha256((await at('image')).body)}\n`);
    expect(orders).toContain(`seed=${sha256((await at('seed.iso')).body)}\n`);

    for (const _ of ['once', 'again']) expect((await at('report', { body: 'stage=installed' })).status).toBe(200);
    const installation = { address: '192.0.2.11', disk: '/dev/sda (480 GB, serial S1)' };
    expect(beforeReboot.mock.calls).toEqual([[installation]]);
    expect(await offer.installed(task)).toEqual(installation);
    for (const name of ['boot.iso', 'linux', 'seed.iso', 'image']) expect((await at(name)).status).toBe(404);
    expect((await at('start', { body: oneDisk })).status).toBe(404);
  });

  it('gives a boot document only under its own path, to the address from which that host reported', async () => {
    const offered = await serving();
    const [one, two] = [await offered(1), await offered(2)];
    const fromTwo = { localAddress: '127.0.0.2' };
    expect((await one.at('seed.iso')).status).toBe(404);
    await one.at('start', { body: oneDisk });
    await two.at('start', { body: oneDisk, ...fromTwo });

    expect(String((await one.at('seed.iso')).body).match(/secret of host \d/g)).toEqual(['secret of host 1']);
    expect(String((await two.at('seed.iso', fromTwo)).body).match(/secret of host \d/g)).toEqual(['secret of host 2']);
    expect([(await one.at('seed.iso', fromTwo)).status, (await two.at('seed.iso')).status]).toEqual([404, 404]);
    expect((await one.at('report', { body: 'stage=installed', ...fromTwo })).status).toBe(409);
    expect(String((await one.at('boot.iso')).body)).not.toContain('secret of');
    for (const path of ['/', '/seed.iso', '/52:54:00:00:00:01/linux', `/${'0'.repeat(32)}/linux`, 'installer.json']) {
      expect(await one.at(path)).toMatchObject({ status: 404, body: Buffer.alloc(0) });
    }
  });

  it("fails one host with its installer's reason, and goes on serving the other", async () => {
    const offered = await serving();
    const [one, two, three] = [await offered(1), await offered(2, { hints: { serialNumber: 'S2' } }), await offered(3)];
    await one.at('report', { body: 'stage=failed\nreason=it has no such card' });
    await expect(one.offer.installed(task)).rejects.toThrow('host-1 was not installed: it has no such card.');
    expect(String((await two.at('start', { body: oneDisk })).body)).toMatch(/^action=stop\n/);
    await expect(two.offer.installed(task)).rejects.toThrow(/host-2 .* no disk meets .* Nothing was erased/);
    expect((await three.at('start', { body: 'nonsense' })).status).toBe(400);
    expect((await three.at('linux')).status).toBe(200);
  });

  it('serves any range of an ISO, as a BMC reads it', async () => {
    const { at } = await (await serving())(1);
    const { body: whole } = await at('boot.iso');
    const range = (text) => at('boot.iso', { headers: { range: `bytes=${text}` } });
    expect((await at('boot.iso', { method: 'HEAD' })).headers['content-length']).toBe(String(whole.length));
    for (let start = 0; start < whole.length; start += 9001) {
      const { status, body } = await range(`${start}-${start + 9999}`);
      expect([status, sha256(body)]).toEqual([206, sha256(whole.subarray(start, start + 10_000))]);
    }
    expect(sha256((await range('-5000')).body)).toBe(sha256(whole.subarray(-5000)));
    expect((await range(`${whole.length}-`)).status).toBe(416);
  });

  it.each([[{ address: { cidr: '192.0.2.9/24 init=/bin/sh' } }], [{ vlan: 4095 }], [{ mac: 'a\nb' }]])(
    "keeps %j out of a kernel's arguments",
    async (bad) => {
      await expect((await serving())(1, bad)).rejects.toMatchObject({ code: 'invalid-boot-address' });
    },
  );
});

describe('isoinfo', () => {
  beforeAll(() => run([join(checkout, 'scripts/tools.sh')]), 300_000);

  it("reads a host's ISO", async () => {
    const { at } = await (await serving())(1, { address: { cidr: '192.0.2.9/24', gateway: '192.0.2.1' }, vlan: 7 });
    const { body } = await at('boot.iso');
    expect(isoinfo(body, '-d')).toMatch(/Volume id: SLIPWAY\n.*El Torito.*Bootid 88 \(bootable\)/s);
    expect(isoinfo(body, '-p').match(/[A-Z]+$/gm)).toEqual(['EFI', 'ISOLINUX', 'DEBIAN']);
    expect(isoinfo(body, '-x', '/INITRD.;1')).toBe(readFileSync(join(env.SLIPWAY_INSTALLER, 'initrd'), 'utf8'));
    for (const path of ['/EFI/DEBIAN/GRUB.CFG;1', '/ISOLINUX/ISOLINUX.CFG;1']) {
      expect(isoinfo(body, '-x', path)).toContain('slipway.ip=192.0.2.9/24 slipway.gateway=192.0.2.1 slipway.vlan=7\n');
    }
  });

  it('reads a boot document', async () => {
    const { at } = await (await serving())(1);
    await at('start', { body: oneDisk });
    const { body } = await at('seed.iso');
    expect(isoinfo(body, '-d')).toContain('Volume id: cidata\n');
    expect(isoinfo(body, '-f')).toBe('/META-DATA.;1\n/NETWORK-CONFIG.;1\n/USER-DATA.;1\n');
    expect(isoinfo(body, '-x', '/USER-DATA.;1')).toBe('secret of host 1');
  });
});

describe('before any host is touched', () => {
  const remote = { url: 'http://127.0.0.1:1/os.raw', sha256: osImage.sha256 };
  it.each([
    ['checksum-mismatch', { image: { ...osImage, sha256: '0'.repeat(64) } }],
    ['invalid-os-image', { image: { url: join(env.SLIPWAY_INSTALLER, 'linux') } }],
    ['invalid-os-image', { image: { url: join(folder, 'absent') } }],
    ['invalid-os-image', { image: { url: 'https://images.example.test/os.tar.xz', sha256: '0'.repeat(64) } }],
    ['invalid-boot-address', { address: '192.0.2.254' }],
    ['invalid-variable', { settings: settingsWith({ SLIPWAY_INSTALLER: folder }) }],
    ['not-cached', { settings: settingsWith({ SLIPWAY_INSTALLER: '', SLIPWAY_BUNDLE: 'bundle.tar' }) }],
    ['not-cached', { settings: settingsWith({ SLIPWAY_BUNDLE: 'bundle.tar' }), image: remote }],
  ])('%s is found (%#)', async (code, wrong) => {
    await expect(checkNetboot({ ...options, ...wrong }, task)).rejects.toMatchObject({ code });
  });

  it('an image is downloaded once, and a port in use is named', async () => {
    const paths = [];
    const site = createServer(({ url }, response) => paths.push(url) && response.end(readFileSync(osImage.url)));
    await once(site.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void site.close());
    const { port } = site.address();
    const image = { url: `http://127.0.0.1:${port}/images/os%201.raw?version=2`, sha256: osImage.sha256 };
    for (const _ of ['once', 'again']) await checkNetboot({ ...options, image }, task);
    expect(paths).toEqual(['/images/os%201.raw?version=2']);
    await expect(checkNetboot({ ...options, port }, task)).rejects.toThrow(`TCP port ${port} of 127.0.0.1 is in use`);
  });
});
