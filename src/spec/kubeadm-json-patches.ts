import { isDeepStrictEqual } from 'node:util';
import { SlipwayError } from '../base/errors.ts';
import { isJsonObject, type Json, type JsonObject, valueAt } from '../base/json.ts';
import { applyJsonPatch } from './json-patch.ts';
import { later, outlines } from './kubeadm-outlines.ts';
import { applyKubeadmPatches, valuesByFlag } from './kubeadm-patches.ts';
import type { KubeadmPatch } from './spec.ts';

const flagFields = ['extraArgs', 'kubeletExtraArgs'];

/** Parts the values of a repeated flag while the flags are a map. */
const repeat = '\0and';

/**
 * Turns a patch with `jsonPatch` into the merge patch that does the same after the `earlier` ones. So a failure shows
 * before anything is made, and the checks and assets know one sort of patch.
 */
export function asMergePatch(patch: KubeadmPatch, earlier: readonly KubeadmPatch[]): KubeadmPatch {
  const { jsonPatch, ...rest } = patch;
  const outline = outlines.get(patch.kind);
  if (jsonPatch === undefined || !outline) return rest;
  const extra = Object.keys(rest).find((key) => key !== 'kind' && key !== 'apiVersion');
  if (extra) throw invalid(`A patch with jsonPatch cannot also set ${extra}.`, 'Make it two patches.');
  const before = applyKubeadmPatches({ ...outline, kind: patch.kind }, earlier);
  const change = difference(before, applyJsonPatch(before, jsonPatch, reshapeFlags), patch.kind);
  if (JSON.stringify(change).includes(JSON.stringify(later))) {
    throw invalid('The JSON patch copies a value that is not known until the cluster is made.', 'Write the value out.');
  }
  return { ...rest, ...change, kind: patch.kind };
}

/** Flags are a map up to v1beta3 and a list after. Each operation finds the shape that its path is written for. */
function reshapeFlags(document: JsonObject, pointers: string[]): void {
  for (const parts of pointers.map((pointer) => pointer.split('/').slice(1))) {
    const at = parts.findIndex((part) => flagFields.includes(part));
    const [field, item] = parts.slice(at);
    const owner = valueAt(document, ...parts.slice(0, at));
    if (at < 0 || field === undefined || item === undefined || !isJsonObject(owner)) continue;
    const wantsList = /^(-|\d+)$/.test(item);
    if (wantsList === Array.isArray(owner[field])) continue;
    const flags = [...flagsIn(owner[field] ?? [], field)];
    owner[field] = wantsList
      ? flags.flatMap(([name, values]) => values.map((value) => ({ name, value })))
      : Object.fromEntries(flags.map(([name, values]) => [name, values.join(repeat)]));
  }
}

function flagsIn(args: Json, path: string): Map<string, string[]> {
  return new Map(
    [...valuesByFlag(args, path)].map(([name, values]) => [name, values.flatMap((value) => value.split(repeat))]),
  );
}

function difference(before: JsonObject, after: JsonObject, path: string): JsonObject {
  const change: JsonObject = {};
  for (const key of new Set([...Object.keys(before), ...Object.keys(after)])) {
    const [old, now] = [before[key], after[key]];
    if (isDeepStrictEqual(old, now)) continue;
    if (flagFields.includes(key)) {
      const flags = changedFlags(old ?? [], now ?? [], `${path}.${key}`);
      if (flags.length > 0) change[key] = flags;
    } else if (isJsonObject(old) && (now === undefined || isJsonObject(now))) {
      // Field by field, since the real document may have more in it than its outline.
      const inner = difference(old, now ?? {}, `${path}.${key}`);
      if (Object.keys(inner).length > 0) change[key] = inner;
    } else if (now !== undefined || !isDeepStrictEqual(old, [])) {
      change[key] = now ?? null;
    }
  }
  return change;
}

function changedFlags(before: Json, after: Json, path: string): JsonObject[] {
  const [old, now] = [flagsIn(before, path), flagsIn(after, path)];
  return [...new Set([...old.keys(), ...now.keys()])].flatMap((name): JsonObject[] => {
    if (isDeepStrictEqual(old.get(name), now.get(name))) return [];
    const values = [...new Set(now.get(name))].filter((value) => value !== later || !old.get(name)?.includes(later));
    return values.length === 0 ? [{ name, value: null }] : values.map((value) => ({ name, value }));
  });
}

function invalid(message: string, hint: string): SlipwayError {
  return new SlipwayError('invalid-patch', message, { kind: 'config', hint });
}
