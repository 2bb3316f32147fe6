import { join } from 'node:path';
import { SlipwayError } from '../../base/errors.ts';
import { minorOf } from '../../spec/versions.ts';
import type { Release } from '../release.ts';
import { hostPlatform } from '../target.ts';
import * as format from './format.ts';

/**
 * A release of the bundle that was unpacked into `folder`.
 * Keys are made from `name`, so with a bundle's own its files are never taken for any others.
 */
export async function unpackedRelease(folder: string, wanted: string, name = 'bundle'): Promise<Release> {
  const path = join(folder, format.manifestName);
  const hint = `Remove ${folder}, so that the bundle is unpacked again.`;
  const manifest = await format.bundleFormat.fileAt(path, hint).read();
  if (!manifest) throw new SlipwayError('damaged-file', `${path} is missing.`, { hint });
  const { architecture, system } = manifest;
  const { version, source, packages } = kubernetesIn(manifest, wanted, `in ${folder}`);
  const kubectl = manifest.kubectl === hostPlatform() ? format.kubectlPath(version) : `${version}/bin/kubectl`;
  return {
    version,
    architecture,
    nodeImage: { name, root: join(folder, format.systemName), source: system.source, packages: system.packages },
    kubernetes: { name, root: join(folder, version), source, packages },
    kubectl: join(folder, kubectl),
    extraImages: manifest.images.map((image) => ({ ...image, file: join(folder, format.extraImagePath(image.id)) })),
    drivers: manifest.drivers?.map((driver) => ({ ...driver, file: join(folder, format.driverPath(driver)) })),
  };
}

/** `title` follows "The bundle". */
export function kubernetesIn(
  { kubernetes }: format.Manifest,
  wanted: string,
  title: string,
): format.Manifest['kubernetes'][0] {
  const versions = kubernetes.map(({ version }) => version);
  const found = kubernetes.find(({ version }) => [version, minorOf(version)].includes(wanted));
  if (found) return found;
  throw new SlipwayError('version-unavailable', `The bundle ${title} has no Kubernetes ${wanted}.`, {
    kind: 'config',
    hint: `It has ${versions.join(', ')}. "slipway create bundle --kubernetes ${wanted}" makes one that has.`,
  });
}
