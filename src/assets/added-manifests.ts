import { join } from 'node:path';
import type { Emit } from '../base/events.ts';
import { listIfPresent } from '../base/files.ts';
import { type JsonObject, valueAt } from '../base/json.ts';
import { readManifests } from '../spec/manifests.ts';
import { offerSuffix } from './ledger.ts';

/** openshift-install reads both. */
const manifestFolders = ['manifests', 'openshift'];

/** What lies in the folders of manifests, by name. Hidden files and editors' backups are nobody's concern. */
export async function manifestFiles(folder: string): Promise<string[]> {
  const lists = manifestFolders.map(async (inner) =>
    (await listIfPresent(join(folder, inner)))
      .filter((name) => !/^[.#]|~$/.test(name))
      .sort()
      .map((name) => `${inner}/${name}`),
  );
  return (await Promise.all(lists)).flat();
}

/** The objects in every file but slipway's `own`. */
export async function addedManifests(folder: string, own: string[], emit: Emit = () => {}): Promise<JsonObject[]> {
  const leaveOut = (what: string, why: string): void =>
    emit({ type: 'warning', code: 'manifest-ignored', message: `${what} is left out: ${why}` });
  const files = new Map<string, JsonObject[]>();
  for (const path of await manifestFiles(folder)) {
    if (own.some((one) => path === one || path === one + offerSuffix)) continue;
    if (/\.(ya?ml|json)$/i.test(path)) files.set(path, await readManifests([join(folder, path)]));
    else leaveOut(path, 'only .yaml, .yml and .json files are read, and no subfolders.');
  }
  if (files.size > 0) emit({ type: 'notice', message: `Adding your ${[...files.keys()].join(', ')}` });

  const definitions = [...files.values()].flat().filter(({ kind }) => kind === 'CustomResourceDefinition');
  const defined = definitions.map((definition) => valueAt(definition, 'spec', 'group'));
  // Nothing would ever define these kinds, and a create would wait for them until its time ran out.
  return [...files].flatMap(([path, objects]) =>
    objects.filter(({ apiVersion, kind }) => {
      const [group = ''] = String(apiVersion).split('/');
      if (!group.endsWith('.openshift.io') || defined.includes(group)) return true;
      leaveOut(`The ${kind} in ${path}`, `only OpenShift has ${group}.`);
      return false;
    }),
  );
}
