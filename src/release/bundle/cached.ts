import { join } from 'node:path';
import { SlipwayError } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import { readIfPresent, writeAtomically } from '../../base/files.ts';
import { Cache } from '../cache.ts';
import type { Release } from '../release.ts';
import { type Architecture, hostPlatform } from '../target.ts';
import { unpack } from './unpack.ts';
import { kubernetesIn, unpackedRelease } from './unpacked.ts';
import { type BundleFile, bundleDigest, openBundle } from './verify.ts';

/** A release from a bundle, which is unpacked once, into a part of the cache that holds only bundles. */
export async function releaseFromBundle(
  file: string,
  wanted: { version: string; architecture: Architecture },
  cacheFolder: string,
  task: Task,
  readsAll = false,
): Promise<Release> {
  const bundle = await openBundle(file);
  requireFit(bundle, wanted.architecture);
  const { version } = kubernetesIn(bundle.manifest, wanted.version, file);

  const folder = join(cacheFolder, 'bundles');
  let isVerified = false;
  const entry = await new Cache(folder, wanted.architecture, readsAll).ensure(bundle.seal, task, async ({ root }) => {
    await unpack(bundle, root, process.platform === 'linux', task);
    isVerified = true;
    return { source: 'bundle', packages: [] };
  });

  // A damaged copy ends in the same seal, and must not seem sound here only to fail on the next host.
  const { dev, ino, size, mtimeMs, ctimeMs } = bundle.stats;
  const [stampFile, stamp] = [join(entry.root, '../verified-file'), [dev, ino, size, mtimeMs, ctimeMs].join(' ')];
  if (readsAll || (await readIfPresent(stampFile)) !== stamp) {
    if (!isVerified) await bundleDigest(file, task);
    await writeAtomically(stampFile, stamp, 0o644);
  }
  return unpackedRelease(entry.root, version, `bundle-${bundle.seal}`);
}

function requireFit({ path, manifest }: BundleFile, architecture: Architecture): void {
  if (manifest.architecture !== architecture) {
    const message = `The bundle ${path} is for ${manifest.architecture}, but the machines are ${architecture}.`;
    throw new SlipwayError('wrong-architecture', message, {
      kind: 'config',
      hint: `"slipway create bundle --arch ${architecture}" makes one for them.`,
    });
  }
  if (![`linux/${architecture}`, manifest.kubectl].includes(hostPlatform())) {
    throw new SlipwayError('bundle-mismatch', `The bundle ${path} has no kubectl for this host, ${hostPlatform()}.`, {
      hint: `Make the bundle on ${hostPlatform()}, or use it on linux/${architecture}.`,
    });
  }
}
