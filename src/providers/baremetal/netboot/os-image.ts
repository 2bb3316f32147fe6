import { createHash } from 'node:crypto';
import { rename } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { messageOf, SlipwayError } from '../../../base/errors.ts';
import type { Task } from '../../../base/events.ts';
import type { Settings } from '../../../base/settings.ts';
import { Cache } from '../../../release/cache.ts';
import { refuseDownloads } from '../../../release/installer/unavailable.ts';
import { bytesOf, type Content, filePiece, lengthOf } from './content.ts';
import type { OsImage } from './offer.ts';

export interface VerifiedImage {
  content: Content;
  sha256: string;
  compression: string;
  /** What it takes on a disk; at the least, if it is compressed. */
  diskBytes: number;
}

const compressions = { gzip: '1f8b', xz: 'fd377a585a00', zstd: '28b52ffd' };
const qcow2 = '514649fb';
const hint = 'osImage must be a disk image with cloud-init, raw or qcow2, such as the "generic" one of Debian.';

/** A wrong image is found here, before any host is touched. */
export async function obtainImage(image: OsImage, settings: Settings, task: Task): Promise<VerifiedImage> {
  // Its compression would pass the look at its first bytes.
  if (/\.(tar\.\w+|tgz|ova)(\?|$)/i.test(image.url)) {
    throw new SlipwayError('invalid-os-image', 'The OS image is an archive. Unpack it first.', {
      kind: 'config',
      hint,
    });
  }
  const expected = image.sha256?.toLowerCase();
  const file = /^https?:\/\//i.test(image.url)
    ? await downloaded(new URL(image.url), expected ?? '', settings, task)
    : resolve(image.url.startsWith('file://') ? fileURLToPath(image.url) : image.url);
  task.progress('checking the OS image');
  const { content, sha256 } = await measured(file, task).catch((error: unknown) => {
    task.signal.throwIfAborted();
    throw new SlipwayError('invalid-os-image', `Could not read the OS image ${file}: ${messageOf(error)}`, {
      kind: 'config',
    });
  });
  if (expected && sha256 !== expected) {
    throw new SlipwayError('checksum-mismatch', `The OS image ${file} has the SHA-256 ${sha256}, not ${expected}.`, {
      kind: 'config',
      hint: 'osImage.sha256 is that of the file as it is, compressed or not.',
    });
  }
  const head = await buffer(bytesOf(content, 0, 512));
  const hex = head.toString('hex');
  const [compression = 'none'] = Object.entries(compressions).find(([, magic]) => hex.startsWith(magic)) ?? [];
  const isQcow2 = head.length === 512 && hex.startsWith(qcow2);
  if (compression === 'none' && !isQcow2 && hex.slice(1020) !== '55aa') {
    throw new SlipwayError('invalid-os-image', `The OS image ${file} has no partition table.`, {
      kind: 'config',
      hint,
    });
  }
  return { content, sha256, compression, diskBytes: isQcow2 ? Number(head.readBigUInt64BE(24)) : lengthOf(content) };
}

async function measured(file: string, task: Task): Promise<Pick<VerifiedImage, 'content' | 'sha256'>> {
  const content = [await filePiece(file)];
  const hash = createHash('sha256');
  for await (const chunk of bytesOf(content)) {
    task.signal.throwIfAborted();
    hash.update(chunk);
  }
  return { content, sha256: hash.digest('hex') };
}

async function downloaded(url: URL, sha256: string, settings: Settings, task: Task): Promise<string> {
  const what = `The OS image ${url.origin}${url.pathname}`;
  if (!/^[0-9a-f]{64}$/.test(sha256)) {
    throw new SlipwayError('invalid-os-image', `${what} needs its SHA-256 in osImage.sha256.`, { kind: 'config' });
  }
  const { root } = await new Cache(settings.cache, 'amd64').ensure(`os-image-${sha256}`, task, async (folders) => {
    refuseDownloads(what, 'Give osImage.url the path of a copy.', settings);
    const { downloadFile } = await import('../../../release/installer/download.ts');
    await rename(await downloadFile(url, sha256, folders.downloads, settings.env, task), join(folders.root, 'image'));
    return { source: 'upstream', packages: [{ name: 'os-image', version: url.pathname, sha256 }] };
  });
  return join(root, 'image');
}
