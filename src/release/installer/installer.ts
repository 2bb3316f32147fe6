import { createHash } from 'node:crypto';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { delimiter, join, resolve } from 'node:path';
import * as z from 'zod';
import { SlipwayError } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import { exists } from '../../base/files.ts';
import { type Command, run } from '../../base/process.ts';
import { findProgram } from '../../base/programs.ts';
import { readResource, resourcePath } from '../../base/resources.ts';
import type { Settings } from '../../base/settings.ts';
import { type StoredFile, StoredFormat } from '../../base/stored.ts';
import { unpackDebianPackages } from '../apt.ts';
import { type Builder, Cache } from '../cache.ts';
import { suite } from '../node-image.ts';
import { hostPlatform } from '../target.ts';
import { efiPartition } from './efi-partition.ts';
import { refuseDownloads, unavailable } from './unavailable.ts';

/** What an installer's folder holds. */
export const installerFiles = [
  'linux',
  'initrd',
  'undionly.kpxe',
  'ipxe.efi',
  'isolinux.bin',
  'ldlinux.c32',
  'efi.img',
] as const;

export type InstallerFile = (typeof installerFiles)[number];

const packages = [
  ...['linux-image-amd64', 'busybox-static', 'kmod', 'udev', 'fdisk', 'eject', 'efibootmgr', 'qemu-utils', 'zstd'],
  ...['ipxe', 'isolinux', 'syslinux-common', 'shim-signed', 'grub-efi-amd64-signed', 'dnsmasq-base', 'ipmitool'],
];
const scripts = ['build-installer.sh', 'installer-init.sh', 'installer-disk.sh', 'installer-lease.sh'];
const what = 'The installer for bare-metal hosts';
const hint =
  'Run "slipway fetch --installer" on an x86-64 Debian or Ubuntu host that reaches a Debian mirror, ' +
  'copy the folder that it names, and name the copy in SLIPWAY_INSTALLER.';

export const installerFormat = new StoredFormat(1, z.object({}));

/** Its format stands for what the installer and slipway's server say to each other. */
function installerMark(folder: string): StoredFile<object> {
  return installerFormat.fileAt(join(folder, 'installer.json'), hint);
}

/** The folder of the installer that SLIPWAY_INSTALLER names, or of the cache's, which is built if need be. */
export async function obtainInstaller(settings: Settings, task: Task): Promise<string> {
  const given = settings.env.SLIPWAY_INSTALLER;
  if (given) return checked(resolve(given));
  return (await new Cache(settings.cache, 'amd64').ensure(await entryName(), task, builder(settings, task))).root;
}

/** The same, but it builds none. */
export async function installerAtHand({ env, cache }: Settings): Promise<string | undefined> {
  if (env.SLIPWAY_INSTALLER) return resolve(env.SLIPWAY_INSTALLER);
  return (await new Cache(cache, 'amd64').find(await entryName()))?.root;
}

async function entryName(): Promise<string> {
  const recipe = createHash('sha256').update([suite, ...packages].join(' '));
  for (const script of scripts) recipe.update(await readResource(script));
  return `installer-${recipe.digest('hex').slice(0, 10)}`;
}

/** A program for this machine that an installer's folder carries. It runs with the libraries beside it. */
export async function carriedProgram(installer: string, name: 'dnsmasq' | 'ipmitool'): Promise<Command | undefined> {
  const folder = join(installer, name);
  if (hostPlatform() !== 'linux/amd64' || !(await exists(folder))) return undefined;
  return [join(folder, 'ld-linux-x86-64.so.2'), '--library-path', folder, join(folder, name)];
}

/** This machine's own, or else the one in an installer's folder. */
export async function findDnsmasq(installer: string, { env }: Settings): Promise<Command> {
  const own = await findProgram('dnsmasq', { PATH: [env.PATH, '/usr/sbin', '/sbin'].join(delimiter) });
  if (own) return [own];
  const carried = await carriedProgram(installer, 'dnsmasq');
  if (carried) return carried;
  throw new SlipwayError('pxe-failed', 'slipway cannot answer PXE: dnsmasq is not on PATH.', {
    kind: 'infrastructure',
    hint: 'Install dnsmasq, or boot the hosts from virtual media.',
  });
}

async function checked(folder: string): Promise<string> {
  for (const file of ['installer.json', ...installerFiles]) {
    if (await exists(join(folder, file))) continue;
    const message = `SLIPWAY_INSTALLER names ${folder}, which lacks ${file}.`;
    throw new SlipwayError('invalid-variable', message, { kind: 'usage', hint });
  }
  await installerMark(folder).read();
  return folder;
}

function builder(settings: Settings, task: Task): Builder {
  return async ({ root, scratch }) => {
    refuseDownloads(what, hint, settings);
    if (hostPlatform() !== 'linux/amd64') throw unavailable(what, `it cannot be built on ${hostPlatform()}`, hint);
    const tree = join(scratch, 'tree');
    await mkdir(tree);
    const request = { packages, root: tree, scratch, env: settings.env };
    const records = await unpackDebianPackages(request, task).catch((error: unknown) => {
      if (!(error instanceof SlipwayError) || error.code !== 'source-unusable') throw error;
      throw unavailable(what, error.message.replace(/^[^:]*: |\.$/g, ''), hint);
    });
    task.progress('building the installer');
    await run(['sh', resourcePath('build-installer.sh'), tree, join(scratch, 'initrd'), root], {
      task,
      purpose: 'build the installer',
      failure: 'infrastructure',
    });
    const loaders = {
      BOOTX64: await readFile(join(tree, 'usr/lib/shim/shimx64.efi.signed')),
      GRUBX64: await readFile(join(tree, 'usr/lib/grub/x86_64-efi-signed/grubx64.efi.signed')),
    };
    await writeFile(join(root, 'efi.img'), efiPartition(loaders));
    await installerMark(root).write({});
    return { source: 'packages', packages: records };
  };
}
