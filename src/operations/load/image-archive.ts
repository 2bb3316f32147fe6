import { createHash } from 'node:crypto';
import * as z from 'zod';
import { SlipwayError } from '../../base/errors.ts';
import { parseIfJson } from '../../base/json.ts';
import { maxDepth } from '../../spec/input/limits.ts';
import { fullName } from './reference.ts';
import { type Content, inMemory, streamTar, type TarFile } from './tar-file.ts';

const oci = 'application/vnd.oci.image';
const nameAnnotation = 'io.containerd.image.name';

interface Blob {
  mediaType: string;
  digest: string;
  content: Content;
}

/** An image for one platform. */
export interface ArchivedImage {
  /** In full. There may be none. */
  names: string[];
  /** The digest of its config. */
  id: string;
  manifest: Blob;
  /** The config and the layers. */
  blobs: Blob[];
}

const digest = z.string().regex(/^sha256:[0-9a-f]{64}$/);
const platform = z.object({ os: z.string().optional(), architecture: z.string().optional() });
const descriptor = z.object({
  mediaType: z.string(),
  digest,
  platform: platform.optional(),
  annotations: z.record(z.string(), z.string()).optional(),
});
const index = z.object({ manifests: z.array(descriptor).nullable() });
const manifest = z.object({ config: descriptor, layers: z.array(descriptor).nullable() });
const config = platform.extend({ rootfs: z.object({ diff_ids: z.array(digest).nullish() }).optional() });
const dockerManifest = z.array(
  z.object({ Config: z.string(), RepoTags: z.array(z.string()).nullish(), Layers: z.array(z.string()).nullish() }),
);

type Descriptor = z.infer<typeof descriptor>;

/** One platform of a name. Its layers are looked for only if it is chosen, as archives leave out those of others. */
interface Variant {
  names: string[];
  platform: z.infer<typeof platform>;
  open?(): Promise<Omit<ArchivedImage, 'names'>>;
}

/** The images of an OCI or Docker archive, each for this architecture. */
export async function imagesIn(tar: TarFile, architecture: string): Promise<ArchivedImage[]> {
  const variants = await variantsIn(tar);
  const fits = ({ platform }: Variant): boolean =>
    (platform.os || 'linux') === 'linux' && (platform.architecture || architecture) === architecture;
  const images: ArchivedImage[] = [];
  const taken = new Set<string>();
  const isTaken = (name: string): boolean => taken.has(name);
  for (const { names, open } of variants.filter(fits)) {
    if (!open || names.some(isTaken)) continue;
    images.push({ ...(await open()), names });
    for (const name of names) taken.add(name);
  }
  const lacking = variants.flatMap(({ names }) => names).find((name) => !isTaken(name));
  if (!lacking && images.length > 0) return images;

  const others = variants.filter(({ names, open }) => open && (!lacking || names.includes(lacking)));
  const platforms = new Set(others.map(({ platform }) => `${platform.os}/${platform.architecture}`));
  platforms.delete('unknown/unknown');
  if (platforms.size === 0) throw tar.unusable(lacking ? `it lacks the content of ${lacking}` : 'it holds no image');
  const what = lacking ? `${lacking} in ${tar.title}` : tar.title;
  throw new SlipwayError(
    'wrong-architecture',
    `${what} is for ${[...platforms].join(', ')}, but the nodes are linux/${architecture}.`,
    { hint: `Build or pull it with --platform linux/${architecture}.` },
  );
}

/** An OCI archive of these images, without the layers and configs that its reader has. */
export function archiveOf(
  images: ArchivedImage[],
  has: (digest: string) => boolean,
  prefix = '',
): AsyncIterable<Buffer> {
  // containerd adds the id as a name by itself, but later, and not when it moves a tag.
  const manifests = images.flatMap(({ id, names, manifest }) =>
    [id, ...names].map((name) => ({ ...descriptorOf(manifest), annotations: { [nameAnnotation]: name } })),
  );
  const blobs = images.flatMap(({ manifest, blobs }) => [manifest, ...blobs.filter(({ digest }) => !has(digest))]);
  return streamTar(
    new Map([
      [`${prefix}oci-layout`, inMemory(JSON.stringify({ imageLayoutVersion: '1.0.0' }))],
      [`${prefix}index.json`, inMemory(JSON.stringify({ schemaVersion: 2, manifests }))],
      ...blobs.map(({ digest, content }) => [prefix + pathOf(digest), content] as const),
    ]),
  );
}

async function variantsIn(tar: TarFile): Promise<Variant[]> {
  const listed = tar.find('index.json') ? ((await document(tar, 'index.json', index)).manifests ?? []) : undefined;
  // Docker writes both formats in one, and some releases leave an unnamed image out of the index.
  if (!listed?.length && tar.find('manifest.json')) return dockerVariants(tar);
  if (!listed) throw tar.unusable('it has neither index.json nor manifest.json');
  return (await inTurn(listed, (entry) => ociVariants(tar, entry, namesOf(entry), []))).flat();
}

/** OCI's own annotation may be a bare tag, which names nothing. */
function namesOf({ annotations = {} }: Descriptor): string[] {
  const name = annotations[nameAnnotation] ?? annotations['org.opencontainers.image.ref.name'] ?? '';
  return /[:/]/.test(name) && !digest.safeParse(name).success ? fullNames([name]) : [];
}

function fullNames(names: string[]): string[] {
  return names.flatMap((name) => fullName(name) ?? []);
}

async function ociVariants(tar: TarFile, entry: Descriptor, names: string[], above: string[]): Promise<Variant[]> {
  const path = pathOf(entry.digest);
  const absent = [{ names, platform: entry.platform ?? {} }];
  if (!tar.find(path) || above.includes(path)) return absent;
  const found = await document(tar, path, z.union([manifest, index]));
  if ('manifests' in found) {
    if (above.length >= maxDepth) throw tar.unusable(`its indexes are nested more than ${maxDepth} levels deep`);
    const inner = await inTurn(found.manifests ?? [], (child) => ociVariants(tar, child, names, [...above, path]));
    return [...absent, ...inner.flat()];
  }
  const id = found.config.digest;
  if (!tar.find(pathOf(id)) || !/(image\.config|container\.image)\.v1\+json$/.test(found.config.mediaType))
    return absent;
  const blobOf = ({ mediaType, digest }: Descriptor): Blob => ({
    mediaType,
    digest,
    content: required(tar, pathOf(digest)),
  });
  const blobs = [found.config, ...(found.layers ?? [])];
  return [
    {
      names,
      platform: entry.platform ?? (await document(tar, pathOf(id), config)),
      open: async () => ({ id, manifest: blobOf(entry), blobs: blobs.map(blobOf) }),
    },
  ];
}

async function dockerVariants(tar: TarFile): Promise<Variant[]> {
  const entries = await document(tar, 'manifest.json', dockerManifest);
  const known = new Map<Content, Blob>();
  return inTurn(entries, async ({ Config, RepoTags, Layers }): Promise<Variant> => {
    const { rootfs, ...platform } = await document(tar, Config, config);
    const open: Variant['open'] = async () => {
      const config = await hashed(`${oci}.config.v1+json`, required(tar, Config));
      const layers = await inTurn(Layers ?? [], async (path, position) => {
        const content = required(tar, path);
        const layer = known.get(content) ?? (await dockerLayer(content, rootfs?.diff_ids?.[position]));
        known.set(content, layer);
        return layer;
      });
      const mediaType = `${oci}.manifest.v1+json`;
      const parts = { config: descriptorOf(config), layers: layers.map(descriptorOf) };
      const manifest = await hashed(mediaType, inMemory(JSON.stringify({ schemaVersion: 2, mediaType, ...parts })));
      return { id: config.digest, manifest, blobs: [config, ...layers] };
    };
    return { names: fullNames(RepoTags ?? []), platform, open };
  });
}

/** Docker's format lists only the digests of uncompressed layers, so another has to be read for its own. */
async function dockerLayer(content: Content, uncompressedDigest: string | undefined): Promise<Blob> {
  const mediaType = `${oci}.layer.v1.tar`;
  for await (const start of content.read()) {
    const magic = start.toString('hex', 0, 3);
    if (magic === '1f8b08') return hashed(`${mediaType}+gzip`, content);
    if (magic === '28b52f') return hashed(`${mediaType}+zstd`, content);
    break;
  }
  return uncompressedDigest ? { mediaType, digest: uncompressedDigest, content } : hashed(mediaType, content);
}

async function hashed(mediaType: string, content: Content): Promise<Blob> {
  const hash = createHash('sha256');
  for await (const chunk of content.read()) hash.update(chunk);
  return { mediaType, digest: `sha256:${hash.digest('hex')}`, content };
}

/** At once, a long list would hold a buffer for each item, and a failure would leave the others reading. */
async function inTurn<T, R>(items: T[], work: (item: T, position: number) => Promise<R>): Promise<R[]> {
  const results: R[] = [];
  for (const item of items) results.push(await work(item, results.length));
  return results;
}

async function document<T>(tar: TarFile, path: string, shape: z.ZodType<T>): Promise<T> {
  const parsed = shape.safeParse(parseIfJson(await tar.text(required(tar, path))));
  if (parsed.success) return parsed.data;
  throw tar.unusable(`its ${path} is malformed`);
}

function required(tar: TarFile, path: string): Content {
  const content = tar.find(path);
  if (content) return content;
  throw tar.unusable(`it lacks ${path}`);
}

function descriptorOf({ mediaType, digest, content }: Blob): { mediaType: string; digest: string; size: number } {
  return { mediaType, digest, size: content.size };
}

function pathOf(digest: string): string {
  return `blobs/${digest.replace(':', '/')}`;
}
