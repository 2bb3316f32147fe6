import * as z from 'zod';
import { digestOf } from '../../base/digest.ts';
import { parseIfJson } from '../../base/json.ts';
import type { Architecture } from '../target.ts';
import type { Downloads } from './downloads.ts';
import { type Mirror, Site } from './site.ts';
import type { Web } from './web.ts';

export interface ImageName {
  repository: string;
  tag: string;
  /** Where it is known ahead, the tag is not looked up. */
  sha256: string | undefined;
}

export interface PulledImage {
  /** Of what the name stands for. All else was verified against this. */
  sha256: string;
  /** Archives, the lowest first. */
  layers: string[];
  /** The one platform's, as the registry has it. */
  manifest: Buffer;
  /** Downloads the config. Its file, like a layer's, is named by its SHA-256. */
  config(): Promise<string>;
}

const accept = [
  'application/vnd.oci.image.index.v1+json',
  'application/vnd.oci.image.manifest.v1+json',
  'application/vnd.docker.distribution.manifest.list.v2+json',
  'application/vnd.docker.distribution.manifest.v2+json',
].join(', ');

const digest = z
  .string()
  .regex(/^sha256:[0-9a-f]{64}$/)
  .transform((text) => text.slice('sha256:'.length));
const platform = z.object({ os: z.string(), architecture: z.string() });
const index = z.object({ manifests: z.array(z.object({ digest, platform: platform.optional() })) });
const manifest = z.object({ config: z.object({ digest }), layers: z.array(z.object({ digest })) });

/** Downloads the layers of an image for Linux on one architecture. */
export async function pullImage(
  from: { web: Web; mirror: Mirror; downloads: Downloads },
  image: ImageName,
  architecture: Architecture,
): Promise<PulledImage> {
  const site = new Site(from.web, { ...from.mirror, url: repositoryUrl(from.mirror.url, image.repository) });
  const name = `manifests/${image.sha256 ? `sha256:${image.sha256}` : image.tag}`;
  const read = async <T>(path: string, shape: z.ZodType<T>): Promise<{ content: T; sha256: string; bytes: Buffer }> => {
    const bytes = await site.read(path, { accept });
    if (!bytes) throw site.failure(path, `the registry lacks ${image.repository}:${image.tag}, or a part of it`);
    const sha256 = digestOf(bytes);
    if (path.includes('/sha256:') && !path.endsWith(sha256)) {
      throw site.failure(path, `its SHA-256 is ${sha256}`, 'checksum-mismatch');
    }
    const parsed = shape.safeParse(parseIfJson(String(bytes)));
    if (!parsed.success) throw site.failure(path, 'it is not part of an OCI or Docker image');
    return { content: parsed.data, sha256, bytes };
  };
  const fits = (found: z.infer<typeof platform> | undefined): boolean =>
    found?.os === 'linux' && found.architecture === architecture;
  const unfit = site.failure(name, `the image is not made for linux/${architecture}`);

  let { content, sha256, bytes } = await read(name, z.union([index, manifest]));
  if ('manifests' in content) {
    const chosen = content.manifests.find((entry) => fits(entry.platform));
    if (!chosen) throw unfit;
    ({ content, bytes } = await read(`manifests/sha256:${chosen.digest}`, manifest));
  } else if (!fits((await read(`blobs/sha256:${content.config.digest}`, platform)).content)) throw unfit;

  const blob = async (hash: string): Promise<string> =>
    (await from.downloads.get(site, `blobs/sha256:${hash}`, hash)).file;
  const { config } = content;
  const layers: string[] = [];
  for (const layer of content.layers) layers.push(await blob(layer.digest));
  return { sha256, layers, manifest: bytes, config: () => blob(config.digest) };
}

/** A mirror's path is a prefix of its repositories, unless it shows where the API's `/v2` lies. */
function repositoryUrl(mirror: URL, repository: string): URL {
  const url = new URL(mirror);
  const parts = url.pathname.split('/').filter(Boolean);
  url.pathname = [...(parts.includes('v2') ? [] : ['v2']), ...parts, repository].join('/');
  return url;
}
