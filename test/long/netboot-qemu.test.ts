// Emulated servers with real firmware boot what a create serves. Kubernetes is too slow there, so it ends at the login.

import { randomBytes } from 'node:crypto';
import { createReadStream, mkdtempSync, readFileSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { stripVTControlCharacters } from 'node:util';
import { gzipSync } from 'node:zlib';
import { expect, onTestFailed, onTestFinished, test, vi } from 'vitest';
import { startGuest } from '../support/qemu/guest.ts';
import { guestImages } from '../support/qemu/image.ts';
import { isoFiles } from '../support/qemu/iso-files.ts';
import { operatorOnLink } from '../support/qemu/operator.ts';
import { dnsmasqFolder, qemuTools } from '../support/qemu/tools.ts';
import { patiently, run } from '../support/user.ts';

vi.setConfig({ testTimeout: 1_500_000 });
const tools = await qemuTools();
const images = await guestImages(tools);
const { link, user, startCreate } = await operatorOnLink();
const siteDhcp = link.startAtSwitch([
  join(await dnsmasqFolder(), 'dnsmasq'),
  ...['--no-daemon', '--conf-file=/dev/null', '--port=0', '--interface=bridge0', '--leasefile-ro', '--no-ping'],
  '--dhcp-range=192.0.2.100,192.0.2.199',
]);
const oldData = 'what it held before\n'.repeat(512 * 50);
let count = 0;

/** A host with an empty disk of 2 GiB, `root`, and one that holds data. */
async function boot(name, { from, image = 'os.qcow2', root = 'scsi-hd,serial=ROOT', ...settings }) {
  const folder = mkdtempSync(join(user.folder, 'guest-'));
  const [empty, data] = ['empty', 'data'].map((file) => join(folder, file));
  writeFileSync(empty, '');
  truncateSync(empty, 2 ** 31);
  writeFileSync(data, oldData);
  const mac = `52:54:00:00:00:0${++count}`;
  const create = startCreate(name, { url: resolve(images, image) }, [{ name, bootMACAddress: mac, ...settings }]);
  let guest;
  onTestFailed(() => console.error([create, guest, siteDhcp].map((one) => one && lastWords(one.result)).join('\n')));
  onTestFinished(async () => {
    for (const one of [create, guest]) one?.child.kill('SIGINT');
    await Promise.all([create.ended, guest?.ended]);
  });

  const [isoUrl] = await create.until((said) => said.match(/http:\S+\/boot\.iso/));
  const iso = from === 'ISO' ? join(folder, 'boot.iso') : undefined;
  if (iso) await user.onHost(['curl', '-sSf', '-o', iso, isoUrl]);
  const disks = [
    { file: empty, device: root },
    { file: data, device: 'ide-hd,bus=ide.0,serial=DATA,model=Old Faithful' },
  ];
  guest = startGuest(link, tools, { folder, bootMode: settings.bootMode, mac, disks, iso });
  const until = (probe) =>
    create.until((said) => {
      if (guest.child.exitCode !== null || /Kernel panic/.test(guest.result.stdout)) throw new Error('The guest died.');
      return probe(said);
    });
  const read = (start, length) => buffer(createReadStream(empty, { start, end: start + length - 1 }));
  const isUntouched = () => statSync(empty).blocks === 0;
  return {
    name,
    mac,
    create,
    guest,
    until,
    read,
    isUntouched,
    hasItsData: () => readFileSync(data, 'utf8') === oldData,
  };
}

const lastWords = ({ stdout, stderr }) => stripVTControlCharacters(stdout + stderr).slice(-6000);

/** Waits until slipway has signed in, stops it, and signs in as it does. */
async function signIn({ name, create, until }, addressOf) {
  const keys = join(user.env.SLIPWAY_HOME, 'clusters', name, 'provider/ssh');
  const keyIn = (path) => readFileSync(join(keys, path), 'utf8').match(/AAAA\S+/)[0];
  // It has passed the boot document's host key, and has had the host make another.
  await until(() => keyIn(`known-hosts/${name}`) !== keyIn(`first-keys/${name}.pub`));
  create.child.kill('SIGINT');
  expect((await create.ended).code).toBe(8);
  const options = [
    'StrictHostKeyChecking=yes',
    `UserKnownHostsFile="${join(keys, 'known-hosts', name)}"`,
    'BatchMode=yes',
  ];
  const ssh = ['ssh', '-F', 'none', '-i', join(keys, 'id_rsa'), ...options.flatMap((option) => ['-o', option])];
  // slipway's last act was to have sshd reload, which closes its port for a while.
  return (script) =>
    vi.waitFor(() => user.onHost([...ssh, `core@${addressOf()}`, script]), { timeout: 120_000, interval: 3000 });
}

async function expectInstalled(host, addressOf, rootPartition) {
  const ssh = await signIn(host, addressOf);
  const facts = await ssh('hostname; sudo id -un; findmnt -no SOURCE /; cat /run/cloud-init/cloud-id');
  expect(facts).toBe(`${host.name}\nroot\n${rootPartition}\nnocloud\n`);
  // cloud-init has grown it from 680 MiB up to the boot document.
  expect(Number(await ssh(`lsblk -bno SIZE ${rootPartition}`))).toBeGreaterThan(2000 << 20);
  expect(host.guest.result.stdout.match(/slipway: looking for disks/g)).toHaveLength(1);
  expect(host.hasItsData()).toBe(true);
  return ssh;
}

test('by PXE, under a BIOS, with an address from DHCP and a qcow2 image', async () => {
  const host = await boot('pxe-bios', { from: 'PXE', bootMode: 'legacy', rootDeviceHints: { serialNumber: 'ROOT' } });
  const leases = () => siteDhcp.result.stderr.match(new RegExp(`(?<=DHCPACK\\S+ )\\S+(?= ${host.mac})`, 'g'));
  await expectInstalled(host, () => leases().at(-1), '/dev/sda1');
  expect(new Set(leases()).size).toBe(1);
});

test('from the ISO, under Secure Boot, with a static address and a compressed raw image on NVMe', async () => {
  const host = await boot('iso-uefi', {
    ...{ from: 'ISO', bootMode: 'UEFISecureBoot', image: 'os.raw.zst', root: 'nvme,serial=ROOT' },
    rootDeviceHints: { minSizeGigabytes: 2 },
    network: { addresses: ['192.0.2.20/24'], gateway: '192.0.2.1' },
  });
  const ssh = await expectInstalled(host, () => '192.0.2.20', '/dev/nvme0n1p1');
  expect(await ssh('sudo dmesg')).toContain('Secure boot enabled');
  expect(siteDhcp.result.stderr).not.toContain(host.mac);
});

test.each([
  ['PXE', 'UEFI', {}, 'it has no root device hints'],
  ['ISO', 'legacy', { serialNumber: 'OTHER' }, 'no disk meets its root device hints'],
])(
  'from %s, in %s mode, the installer erases nothing where the disk is in doubt',
  async (from, bootMode, rootDeviceHints, reason) => {
    const host = await boot(`${from}-${bootMode}`.toLowerCase(), { from, bootMode, rootDeviceHints });
    await host.until((said) => said.includes(reason));
    const { code, stderr } = await host.create.ended;
    expect(code).toBe(4);
    for (const disk of ['QEMU HARDDISK, serial ROOT', 'Old Faithful, serial DATA']) expect(stderr).toContain(disk);
    await expect.poll(() => host.guest.result.stdout, patiently).toContain('nothing was erased');
    expect([host.isUntouched(), host.hasItsData()]).toEqual([true, true]);
  },
);

const mebibyte = 1 << 20;
const quickest = { from: 'PXE', bootMode: 'legacy', rootDeviceHints: { serialNumber: 'ROOT' } };

/** An MBR with one partition of noise, from the second mebibyte to the end. */
function smallImage() {
  const image = randomBytes(8 * mebibyte).fill(0, 0, 512);
  image.writeUInt8(0x83, 450);
  image.writeUInt32LE(2048, 454);
  image.writeUInt32LE(7 * 2048, 458);
  image.writeUInt16BE(0x55aa, 510);
  return image;
}

test('an image with an MBR, in xz, gets the boot document as its second partition', async () => {
  const [image, file] = [smallImage(), join(user.folder, 'small.raw')];
  writeFileSync(file, image);
  await run(['xz', '-0', file]);
  const host = await boot('mbr', { ...quickest, image: `${file}.xz` });
  await host.until((said) => said.includes('mbr is installed'));
  const written = await host.read(0, image.length);
  expect(written.subarray(512).equals(image.subarray(512))).toBe(true);
  const seed = isoFiles(await host.read(written.readUInt32LE(470) * 512, mebibyte));
  expect(String(seed.get('meta-data'))).toContain('local-hostname: mbr');
});

test('an image that breaks off is reported, and leaves a disk that does not boot', async () => {
  const [image, file] = [smallImage(), join(user.folder, 'half.raw.gz')];
  writeFileSync(file, gzipSync(image).subarray(0, 4 * mebibyte));
  const host = await boot('half', { ...quickest, image: file });
  await host.until((said) => said.includes('half was not installed: it could not write the image to /dev/sd'));
  expect((await host.create.ended).code).toBe(4);
  const expected = image.subarray(0, 2 * mebibyte).fill(0, 0, mebibyte);
  expect((await host.read(0, expected.length)).equals(expected)).toBe(true);
});
