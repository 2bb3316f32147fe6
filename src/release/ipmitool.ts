import { join } from 'node:path';
import { SlipwayError } from '../base/errors.ts';
import type { Task } from '../base/events.ts';
import type { Command } from '../base/process.ts';
import type { Settings } from '../base/settings.ts';
import { unpackDebianPackages } from './apt.ts';
import { Cache } from './cache.ts';
import { carriedProgram, installerAtHand } from './installer/installer.ts';
import { refuseDownloads, unavailable } from './installer/unavailable.ts';
import { suite } from './node-image.ts';
import { hostTarget } from './target.ts';

const what = 'ipmitool, which is not on PATH,';
const hint =
  'Install ipmitool, or name in SLIPWAY_INSTALLER a copy of the folder that "slipway fetch --installer" makes.';
const loaders = {
  amd64: { folder: 'usr/lib/x86_64-linux-gnu', name: 'ld-linux-x86-64.so.2' },
  arm64: { folder: 'usr/lib/aarch64-linux-gnu', name: 'ld-linux-aarch64.so.1' },
};

/** The one that came with the installer, so that a site with no way out needs nothing more. */
export async function obtainIpmitool(settings: Settings, task: Task): Promise<Command> {
  const installer = await installerAtHand(settings);
  return (installer && (await carriedProgram(installer, 'ipmitool'))) || cachedIpmitool(settings, task);
}

/** Debian's, which runs from the cache with its own libraries. */
export async function cachedIpmitool(settings: Settings, task: Task): Promise<Command> {
  const { root } = await new Cache(settings.cache).ensure(`ipmitool-${suite}`, task, async ({ root, scratch }) => {
    refuseDownloads(what, hint, settings);
    const request = { packages: ['ipmitool'], root, scratch, env: settings.env };
    const packages = await unpackDebianPackages(request, task).catch((error: unknown) => {
      if (!(error instanceof SlipwayError) || error.code !== 'source-unusable') throw error;
      throw unavailable(what, 'this machine has no apt that reaches a Debian mirror', hint);
    });
    return { source: 'packages', packages };
  });
  const loader = loaders[hostTarget().architecture];
  const libraries = join(root, loader.folder);
  return [join(libraries, loader.name), '--library-path', libraries, join(root, 'usr/bin/ipmitool')];
}
