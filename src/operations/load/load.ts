import { SlipwayError } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import type { Settings } from '../../base/settings.ts';
import { someOf } from '../../base/words.ts';
import { ImageStore } from '../../node/image-store.ts';
import type { Machine } from '../../providers/provider.ts';
import type { LoadedImage, LoadOptions, LoadResult, WaitOptions } from '../api.ts';
import { runningNodes } from '../commands.ts';
import { runContextOf } from '../options.ts';
import { runStep, Steps } from '../steps.ts';
import type { StoredCluster } from '../stored-cluster.ts';
import { type ArchivedImage, archiveOf } from './image-archive.ts';
import { OpenFiles } from './open-files.ts';
import { fromArchives, fromEngines, type WantedImage } from './sources.ts';

const largeLayer = 16 << 20;

export type LoadRequest = { images: readonly string[] } | { archives: readonly string[] };

export interface Destination {
  machines: Machine[];
  /** If it is an engine, that is asked for images first. */
  provider: string | undefined;
  settings: Settings;
}

export async function loadIntoCluster(
  cluster: StoredCluster,
  request: LoadRequest,
  options: LoadOptions = {},
): Promise<LoadResult> {
  const machines = await runningNodes(cluster, options.nodes);
  return load({ machines, provider: cluster.record.provider, settings: cluster.settings }, request, options);
}

/** Gives all the machines at once what each lacks of the images. */
export async function load(
  { machines, provider, settings }: Destination,
  request: LoadRequest,
  options: WaitOptions,
): Promise<LoadResult> {
  const context = runContextOf({ ...options, timeoutMs: options.timeoutMs ?? Number.POSITIVE_INFINITY });
  const files = new OpenFiles(settings.env);
  const [sources, read] = 'images' in request ? [request.images, fromEngines] : [request.archives, fromArchives];
  if (sources.length === 0 || machines.length === 0)
    throw new SlipwayError('missing-option', 'Name at least one image and one node.', { kind: 'usage' });
  try {
    const { stores, wanted } = await runStep(context, {
      id: 'read',
      title: `Read ${someOf(sources.map((source) => (source === '-' ? 'standard input' : source)))}`,
      failure: 'other',
      async run(task) {
        const stores = await Promise.all(machines.map((machine) => ImageStore.of(machine, task)));
        const architecture = stores[0]?.architecture ?? '';
        const images = await read(sources, { stores, architecture, provider, settings, files, task });
        return { stores, wanted: byName(images, task) };
      },
    });
    const images = [...wanted].map(([name, { id }]) => ({
      name,
      id,
      nodes: Object.fromEntries(stores.map((store) => [store.machine.name, outcomeOn(store, id, name)])),
    }));
    const steps = new Steps();
    for (const store of stores) {
      const { name } = store.machine;
      if (images.every(({ nodes }) => nodes[name] === 'present')) continue;
      const run = (task: Task): Promise<void> => supply(store, wanted, task);
      steps.add({ id: `load/${name}`, title: `Load into ${name}`, failure: 'other', run });
    }
    await steps.run(context);
    return { images };
  } finally {
    await files.close();
  }
}

/** Of two images with one name the later wins, as if they were loaded in turn. One with no name goes by its id. */
function byName(images: WantedImage[], task: Task): Map<string, WantedImage> {
  const wanted = new Map(images.flatMap((image) => image.names.map((name) => [name, image] as const)));
  for (const image of images) {
    if (image.names.length > 0 || [...wanted.values()].some(({ id }) => id === image.id)) continue;
    wanted.set(image.id, image);
    task.emit({
      type: 'warning',
      code: 'image-unnamed',
      message: `An image has no name. Pods can call it ${image.id}`,
    });
  }
  return wanted;
}

function outcomeOn(store: ImageStore, id: string, name: string): LoadedImage['nodes'][string] {
  if (store.hasImageAs(id, name)) return 'present';
  return store.hasImage(id) ? 'tagged' : 'loaded';
}

async function supply(store: ImageStore, wanted: Map<string, WantedImage>, task: Task): Promise<void> {
  const lacking = new Map<string, ArchivedImage>();
  for (const [name, image] of wanted) {
    const { id } = image;
    const outcome = outcomeOn(store, id, name);
    if (outcome === 'tagged') await store.tag(id, name, task);
    if (outcome !== 'loaded' || !('manifest' in image)) continue;
    lacking.set(id, { ...image, names: [...(lacking.get(id)?.names ?? []), ...(name === id ? [] : [name])] });
  }
  if (lacking.size === 0) return;
  const images = [...lacking.values()];
  const has = (digest: string): boolean => store.hasBlob(digest);
  const isLarge = images.some(({ blobs }) =>
    blobs.some(({ digest, content }) => !has(digest) && content.size > largeLayer),
  );
  if (isLarge) await store.importLarge((prefix) => archiveOf(images, has, prefix), task);
  else await store.import(archiveOf(images, has), task);
}
