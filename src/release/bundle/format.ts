import * as z from 'zod';
import { SlipwayError } from '../../base/errors.ts';
import { StoredFormat } from '../../base/stored.ts';
import { deviceKinds } from '../../spec/devices.ts';
import { packageSchema } from '../cache.ts';
import { archiveEnd, packed, type TarEntry, whole } from '../tar-stream.ts';
import { architectures } from '../target.ts';

/** A bundle's first entry. */
export const manifestName = 'bundle.json';

/** A bundle's last entry: the SHA-256 of every byte before it. */
export const sealName = 'bundle.seal';

export const systemName = 'system';

/** Every entry's, so that the same content gives the same bytes. tar warns of 1970. */
export const fixedTime = new Date('2000-01-01T00:00:00Z');

const origin = { source: z.string(), packages: z.array(packageSchema) };
const kubernetes = z.object({ version: z.string().regex(/^\d+\.\d+\.\d+$/), ...origin });

const manifestSchema = z.object({
  architecture: z.enum(architectures),
  /** `recipe` tells which programs the node image has. Later releases take bundles of earlier recipes. */
  system: z.object({ recipe: z.string(), ...origin }),
  /** The one to install, and then those to upgrade to. */
  kubernetes: z.tuple([kubernetes], kubernetes),
  /** The platform of the programs in `kubectl/`, which is there only if the machines' own would not run on it. */
  kubectl: z.string().optional(),
  images: z.array(z.object({ id: z.string().regex(/^sha256:[0-9a-f]{64}$/), names: z.array(z.string()) })),
  drivers: z
    .array(z.object({ kind: z.enum(deviceKinds), version: z.string().regex(/^\d[\d.]*$/), sha256: z.string() }))
    .optional(),
});

export const bundleFormat = new StoredFormat(1, manifestSchema);

export type Manifest = z.infer<typeof manifestSchema>;

/** Of the whole file, as `sha256sum` gives it. */
export interface BundleDigest {
  sha256: string;
  bytes: number;
}

export const kubectlPath = (version: string): string => `kubectl/${version}`;

export const extraImagePath = (id: string): string => `images/extra/${id.replace('sha256:', '')}.tar`;

export const driverPath = ({ kind, version }: { kind: string; version: string }): string =>
  `drivers/${kind}-${version}`;

export function fileEntry(path: string, content: Buffer | string): TarEntry {
  const bytes = Buffer.from(content);
  return { path, type: 'File', mode: 0o644, size: bytes.length, mtime: fixedTime, content: [bytes] };
}

/** What follows the bytes whose SHA-256 is `seal`. Its length is always the same. */
export async function endOfBundle(seal: string): Promise<Buffer> {
  return Buffer.concat([await whole(packed([fileEntry(sealName, `${seal}\n`)])), archiveEnd]);
}

export function damagedBundle(file: string, reason: string): SlipwayError {
  return new SlipwayError('bundle-damaged', `The bundle ${file} cannot be used: it ${reason}.`, {
    hint: 'Copy it again, and compare its sha256sum with what "slipway create bundle" printed.',
  });
}
