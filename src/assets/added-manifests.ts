import { join } from 'node:path';
import type { Emit } from '../base/events.ts';
import { listIfPresent } from '../base/files.ts';
import { asText, type JsonObject, valueAt } from '../base/json.ts';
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

export function isManifestName(path: string): boolean {
  return /\.(ya?ml|json)$/i.test(path);
}

/** The objects in every file but slipway's `own`. `others` are applied too, and may define what these need. */
export async function addedManifests(
  folder: string,
  own: string[],
  emit: Emit = () => {},
  others: JsonObject[] = [],
): Promise<JsonObject[]> {
  const leaveOut = (what: string, why: string): void =>
    emit({ type: 'warning', code: 'manifest-ignored', message: `${what} is left out: ${why}` });
  const files = new Map<string, JsonObject[]>();
  for (const path of await manifestFiles(folder)) {
    if (own.some((one) => path === one || path === one + offerSuffix)) continue;
    if (isManifestName(path)) files.set(path, await readManifests([join(folder, path)]));
    else leaveOut(path, 'only .yaml, .yml and .json files are read, and no subfolders.');
  }
  if (files.size > 0) emit({ type: 'notice', message: `Adding your ${[...files.keys()].join(', ')}` });

  const all = [...others, ...[...files.values()].flat()];
  const defined = (kind: string, ...field: string[]): unknown[] =>
    all.filter((object) => object.kind === kind).map((object) => valueAt(object, ...field));
  const groups = defined('CustomResourceDefinition', 'spec', 'group');
  const namespaces = defined('Namespace', 'metadata', 'name');
  // Nothing would ever make these, and a create would wait for them until its time ran out.
  const lackOf = (object: JsonObject): string | undefined => {
    const [group = ''] = String(object.apiVersion).split('/');
    if (group.endsWith('.openshift.io') && !groups.includes(group)) return group;
    const namespace = asText(valueAt(object, 'metadata', 'namespace'));
    return /^openshift(-|$)/.test(namespace) && !namespaces.includes(namespace)
      ? `the namespace ${namespace}, and no file defines it`
      : undefined;
  };
  return [...files].flatMap(([path, objects]) =>
    objects.filter((object) => {
      const lack = lackOf(object);
      if (lack) leaveOut(`The ${object.kind} in ${path}`, `only OpenShift has ${lack}.`);
      return !lack;
    }),
  );
}
