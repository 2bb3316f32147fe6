import { stat } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { digestOf } from '../../base/digest.ts';
import type { Task } from '../../base/events.ts';
import { isJsonObject, parseIfJson } from '../../base/json.ts';
import type { Settings } from '../../base/settings.ts';
import { chunksOf } from '../../release/tar-stream.ts';
import type { Architecture } from '../../release/target.ts';
import { mirrorOf } from '../../release/upstream/catalogue.ts';
import { Downloads } from '../../release/upstream/downloads.ts';
import { pullImage } from '../../release/upstream/registry.ts';
import type { Mirror } from '../../release/upstream/site.ts';
import { Web } from '../../release/upstream/web.ts';
import { loginFor } from '../../spec/registry-logins.ts';
import type { ArchivedImage } from '../load/image-archive.ts';

export interface Pulling {
  architecture: Architecture;
  pullSecret: string | undefined;
  settings: Settings;
  task: Task;
}

/** Downloads an image by its full name. Its blobs stay in the cache for the next bundle. */
export async function fromRegistry(name: string, pulling: Pulling): Promise<ArchivedImage> {
  const { architecture, pullSecret, settings, task } = pulling;
  const [, host = '', repository = '', tag, sha256] = /^([^/]+)\/([^:@]+)(?::(.+)|@sha256:(.+))$/.exec(name) ?? [];
  const mirror = serverOf(host, settings.env);
  const login = loginFor(pullSecret, `${mirror.url.host}/${repository}`);
  if (login && !mirror.url.username) {
    mirror.url.username = encodeURIComponent(login.username);
    mirror.url.password = encodeURIComponent(login.password);
  }
  const web = new Web(settings.env, task);
  try {
    const downloads = new Downloads(join(settings.cache, 'downloads/images'), task);
    const wanted = { repository, tag: tag ?? `sha256:${sha256}`, sha256 };
    const { manifest, layers, config } = await pullImage({ web, mirror, downloads }, wanted, architecture);
    const configBlob = await blobIn(await config());
    return {
      names: [name],
      id: configBlob.digest,
      manifest: manifestBlob(manifest),
      blobs: [configBlob, ...(await Promise.all(layers.map(blobIn)))],
    };
  } finally {
    await web.close();
  }
}

/** As with containerd, only a registry on the loopback speaks plain HTTP. */
function serverOf(host: string, env: NodeJS.ProcessEnv): Mirror {
  if (host === 'docker.io') return mirrorOf('SLIPWAY_DOCKER_HUB_MIRROR', env);
  if (host === 'registry.k8s.io') return mirrorOf('SLIPWAY_REGISTRY_MIRROR', env);
  return { url: new URL(`${/^(localhost|127\.0\.0\.1|\[::1\])(:|$)/.test(host) ? 'http' : 'https'}://${host}`) };
}

function manifestBlob(bytes: Buffer): ArchivedImage['manifest'] {
  const document = parseIfJson(String(bytes));
  const named = isJsonObject(document) ? document.mediaType : undefined;
  return {
    mediaType: typeof named === 'string' ? named : 'application/vnd.oci.image.manifest.v1+json',
    digest: `sha256:${digestOf(bytes)}`,
    content: { size: bytes.length, read: () => [bytes] },
  };
}

/** Only the manifest says what a blob is. */
async function blobIn(file: string): Promise<ArchivedImage['manifest']> {
  const content = { size: (await stat(file)).size, read: (): AsyncIterable<Buffer> => chunksOf(file) };
  return { mediaType: 'application/octet-stream', digest: `sha256:${basename(file)}`, content };
}
