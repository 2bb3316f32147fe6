import { createWriteStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { messageOf, SlipwayError } from '../../base/errors.ts';
import { unlessMissing } from '../../base/files.ts';
import type { ExtraImage } from '../../release/release.ts';
import { type ArchivedImage, archiveOf, imagesIn } from '../load/image-archive.ts';
import { OpenFiles } from '../load/open-files.ts';
import { fullName } from '../load/reference.ts';
import { fromEngines } from '../load/sources.ts';
import { fromRegistry, type Pulling } from './pull.ts';

const looksLikeFile = /^[./]|^-$|\.(tar|tgz|tar\.gz)$/;
const notInEngine = ['engine-unreachable', 'image-not-found', 'wrong-architecture'];

/** Writes one OCI archive for each image into `folder`. Of two images with one name, the later gets it. */
export async function collectImages(
  { sources, ofAddons }: { sources: readonly string[]; ofAddons: readonly string[] },
  folder: string,
  how: Pulling,
): Promise<ExtraImage[]> {
  const files = new OpenFiles(how.settings.env);
  try {
    const found: ArchivedImage[] = [];
    for (const source of new Set(sources)) found.push(...(await imagesFrom(source, files, how)));
    const isFound = (image: string): boolean => found.some(({ names }) => names.includes(fullName(image) ?? image));
    found.push(
      ...(await asFarAsPossible(
        ofAddons.filter((image) => !isFound(image)),
        files,
        how,
      )),
    );
    const owners = new Map(found.flatMap(({ id, names }) => names.map((name) => [name, id] as const)));
    const collected: ExtraImage[] = [];
    for (const [id, image] of new Map(found.map((one) => [one.id, one]))) {
      const names = [...owners.keys()].filter((name) => owners.get(name) === id).sort();
      const message = `An image has no name. Pods can call it ${id}`;
      if (names.length === 0) how.task.emit({ type: 'warning', code: 'image-unnamed', message });
      const file = join(folder, `${collected.length}.tar`);
      const archive = archiveOf([{ ...image, names }], () => false);
      await pipeline(archive, createWriteStream(file), { signal: how.task.signal });
      collected.push({ id, names, file });
    }
    return collected.sort((a, b) => a.id.localeCompare(b.id));
  } finally {
    await files.close();
  }
}

/** A site may have these from a mirror, so a bundle without them is still of use. The first failure ends the tries. */
async function asFarAsPossible(names: string[], files: OpenFiles, how: Pulling): Promise<ArchivedImage[]> {
  const found: ArchivedImage[] = [];
  for (const [index, name] of names.entries()) {
    try {
      found.push(...(await imagesFrom(name, files, how)));
    } catch (error) {
      how.task.signal.throwIfAborted();
      const message = `The bundle will lack ${names.slice(index).join(', ')}. Add-ons need them: give them with --image, or mirror them at the site. ${messageOf(error)}`;
      how.task.emit({ type: 'warning', code: 'cloud-images-unbundled', message });
      break;
    }
  }
  return found;
}

/** An archive; else an engine's image, which may be a local build; else a registry's. */
async function imagesFrom(source: string, files: OpenFiles, how: Pulling): Promise<ArchivedImage[]> {
  const { architecture, settings, task } = how;
  task.progress(`reading ${source}`);
  if (looksLikeFile.test(source) || (await isFile(source)))
    return imagesIn(await files.archiveAt(source, task), architecture);
  const name = fullName(source);
  if (!name)
    throw new SlipwayError('invalid-image', `"${source}" is neither a file nor an image's name.`, { kind: 'usage' });
  try {
    const images = await fromEngines([source], {
      stores: [],
      provider: undefined,
      architecture,
      settings,
      files,
      task,
    });
    return images.filter((image) => 'manifest' in image);
  } catch (error) {
    if (!(error instanceof SlipwayError && notInEngine.includes(error.code))) throw error;
    if (!settings.offline && !settings.bundle) return [await fromRegistry(name, how)];
    const reason = `${settings.offline ? 'SLIPWAY_OFFLINE' : '--bundle'} forbids downloads`;
    throw new SlipwayError('not-cached', `Could not get ${name}, as ${reason}. ${error.message}`, {
      kind: 'infrastructure',
      hint: 'Name an archive that holds it.',
    });
  }
}

async function isFile(path: string): Promise<boolean> {
  return (await unlessMissing(stat(path)))?.isFile() ?? false;
}
