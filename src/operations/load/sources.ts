import { SlipwayError } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import { run } from '../../base/process.ts';
import type { Settings } from '../../base/settings.ts';
import type { ImageStore } from '../../node/image-store.ts';
import { type Engine, type EngineImage, engineNames } from '../../providers/engine.ts';
import { answeringEngine } from '../../providers/providers.ts';
import { type ArchivedImage, imagesIn } from './image-archive.ts';
import type { OpenFiles } from './open-files.ts';
import { fullName } from './reference.ts';

/** Its content is left out only if there are nodes, and every one has it. */
export type WantedImage = ArchivedImage | Pick<ArchivedImage, 'id' | 'names'>;

export interface Reading {
  stores: ImageStore[];
  architecture: string;
  /** The cluster's. */
  provider: string | undefined;
  settings: Settings;
  files: OpenFiles;
  task: Task;
}

export async function fromArchives(paths: readonly string[], reading: Reading): Promise<WantedImage[]> {
  const { architecture, files, task } = reading;
  const images: WantedImage[] = [];
  for (const path of new Set(paths)) images.push(...(await imagesIn(await files.archiveAt(path, task), architecture)));
  return images;
}

export async function fromEngines(references: readonly string[], reading: Reading): Promise<WantedImage[]> {
  const { stores, architecture, settings, files, task } = reading;
  const found = await Promise.all(references.map((reference) => findImage(reference, reading)));
  const contents = new Map<string, Promise<WantedImage>>();
  const contentOf = async (engine: Engine, id: string, reference: string): Promise<WantedImage> => {
    if (stores.length > 0 && stores.every((store) => store.hasImage(id))) return { id, names: [] };
    task.progress(`taking ${reference} from ${engine.name}`);
    // By its id, as a build may move the tag meanwhile.
    const archive = await files.archiveFrom(`The image ${reference}`, (output) =>
      run(engine.saveCommand([id]), { task, output, env: settings.env, purpose: `save ${reference}` }),
    );
    const [image] = await imagesIn(archive, architecture);
    if (image) return image;
    throw archive.unusable('it holds no image');
  };
  return Promise.all(
    found.map(async ({ engine, image, reference }) => {
      const content = contents.get(image.id) ?? contentOf(engine, image.id, reference);
      contents.set(image.id, content);
      return { ...(await content), names: namesFor(reference, image) };
    }),
  );
}

/** What a pod means by the name that was typed, and the engine's own name for it: podman's `app` is `localhost/app`. */
export function namesFor(reference: string, { id, tags }: EngineImage): string[] {
  const typed = fullName(reference);
  const own = tags.flatMap((tag) => fullName(tag) ?? []);
  if (typed && own.includes(typed)) return [typed];
  const isId = id.startsWith(`sha256:${reference.replace(/^sha256:/, '')}`);
  const completed = own.filter((name) => [reference, `${reference}:latest`].some((end) => name.endsWith(`/${end}`)));
  return typed && (!isId || completed.length > 0) ? [typed, ...completed] : own;
}

async function findImage(
  reference: string,
  { provider, settings, task }: Reading,
): Promise<{ reference: string; engine: Engine; image: EngineImage }> {
  const asked: string[] = [];
  for (const name of engineNames.toSorted((a, b) => Number(b === provider) - Number(a === provider))) {
    const engine = await answeringEngine(name, settings);
    const image = await engine?.findImage(reference, task);
    if (engine && image) return { reference, engine, image };
    if (engine) asked.push(name);
  }
  if (asked.length === 0) {
    throw new SlipwayError('engine-unreachable', `Neither Docker nor podman answers, so none can give ${reference}.`, {
      kind: 'infrastructure',
      hint: 'An image in a file needs neither: load it as an archive.',
    });
  }
  throw new SlipwayError(
    'image-not-found',
    `The image "${reference}" is not present locally, in ${asked.join(' or ')}.`,
    {
      hint: 'Build or pull it first.',
    },
  );
}
