// kind's users set with patches what slipway must know itself. These functions move that out of the patches.
import { isJsonObject, type Json, type JsonObject, valueAt } from '../../base/json.ts';
import { withoutBrackets } from '../../base/url.ts';
import { derivedFields } from '../checks/derived.ts';
import { type Finding, warningAt } from '../findings.ts';
import type { PlacedPatch } from './kind-patches.ts';
import { Placed } from './placed.ts';

const kubeletFlags = ['nodeRegistration', 'kubeletExtraArgs'];

/** Gives the text at a path, which may end in a flag of either shape, and a way to change or remove it. */
function textAt(patch: JsonObject, path: string[]): { text: string; set(to: string | undefined): void } | undefined {
  const owner = valueAt(patch, ...path.slice(0, -1));
  const name = path.at(-1) ?? '';
  const item = Array.isArray(owner) ? owner.filter(isJsonObject).findLast((flag) => flag.name === name) : undefined;
  const text: Json | undefined = item ? item.value : valueAt(owner, name);
  if (typeof text !== 'string') return undefined;
  const set = (to: string | undefined): void => {
    if (item && Array.isArray(owner))
      owner.splice(owner.indexOf(item), 1, ...(to === undefined ? [] : [{ name, value: to }]));
    else if (isJsonObject(owner) && to !== undefined) owner[name] = to;
    else if (isJsonObject(owner)) delete owner[name];
  };
  return { text, set };
}

/** Fields of `networking`, by name. A value that contradicts an earlier one stays in its patch, to be refused. */
export function liftNetworking(patches: PlacedPatch[], findings: Finding[]): Map<string, Placed<string>> {
  const lifted = new Map<string, Placed<string>>();
  for (const { value: patch, from } of patches) {
    for (const [kind, path, source] of derivedFields) {
      const found = kind === patch.kind ? textAt(patch, path) : undefined;
      if (!found) continue;
      const at = [...from, ...path];
      const value = source === 'apiServer' ? withoutBrackets(found.text.replace(/:\d+$/, '')) : found.text;
      if (value && !lifted.has(source)) lifted.set(source, new Placed(value, at));
      if (!value || lifted.get(source)?.value === value) found.set(undefined);
      if (source !== 'apiServer') continue;
      const message =
        "controlPlaneEndpoint only adds a name to the API's certificate: nodes reach the API by its address.";
      findings.push(warningAt(at, 'no-effect', message));
    }
  }
  return lifted;
}

/** The labels of Kubernetes' own in a patch's `node-labels`, if it has that flag. A kubelet refuses most of them. */
export function liftLabels({ value: patch, from }: PlacedPatch): Record<string, Placed<string>> | undefined {
  const path = [...kubeletFlags, 'node-labels'];
  const found = textAt(patch, path);
  if (!found) return undefined;
  const pairs = found.text.split(',').map((pair) => pair.trim());
  const reserved = pairs.filter((pair) => /^([^/=]*\.)?(kubernetes|k8s)\.io\//.test(pair));
  if (reserved.length > 0) found.set(pairs.filter((pair) => !reserved.includes(pair)).join(','));
  return Object.fromEntries(
    reserved.map((pair) => {
      const [key = '', ...value] = pair.split('=');
      return [key.trim(), new Placed(value.join('=').trim(), [...from, ...path])];
    }),
  );
}

const cgroupSettings = [
  ['cgroupDriver'],
  ['cgroupRoot'],
  [...kubeletFlags, 'cgroup-driver'],
  [...kubeletFlags, 'cgroup-root'],
];

/** These describe kind's node image, and would keep pods from starting in slipway's. */
export function dropCgroupSettings({ value: patch, from }: PlacedPatch, findings: Finding[]): void {
  for (const path of cgroupSettings) {
    const found = textAt(patch, path);
    if (!found || found.text === 'cgroupfs' || found.text === '/') continue;
    found.set(undefined);
    const message = `${path.at(-1)} has no effect: slipway's nodes use the cgroupfs driver, at the root of their cgroups.`;
    findings.push(warningAt([...from, ...path], 'no-effect', message));
  }
}
