import { isJsonObject, type Json, valueAt } from '../base/json.ts';
import type { Path } from './findings.ts';
import type { ClusterSpec } from './spec.ts';

const flagNames = ['node-cidr-mask-size', 'node-cidr-mask-size-ipv4'];

/** The prefix length of each node's pod range, and where the config sets it if it does. Patches win over flags. */
export function nodeRangeSize(spec: ClusterSpec): { prefix: number; path?: Path } {
  const places: { path: Path; args: Json | undefined }[] = [
    { path: ['flags', 'controllerManager'], args: spec.flags.controllerManager },
  ];
  for (const [owner, { kubeadmPatches }] of [
    [[], spec],
    [['controlPlane'], spec.controlPlane],
  ] as const) {
    for (const [index, patch] of kubeadmPatches.entries()) {
      const args = patch.kind === 'ClusterConfiguration' ? valueAt(patch, 'controllerManager', 'extraArgs') : undefined;
      places.push({ path: [...owner, 'kubeadmPatches', index], args });
    }
  }
  const settings = places.flatMap(({ path, args }) =>
    flagNames.map((name) => ({ path, value: flagIn(args, name) })).filter(({ value }) => value !== undefined),
  );
  const last = settings.at(-1);
  return { prefix: Number(last?.value ?? 24), path: last?.path };
}

/** `extraArgs` is a map up to kubeadm's v1beta3, and a list after. */
export function flagIn(args: Json | undefined, flag: string): Json | undefined {
  return Array.isArray(args)
    ? args.filter(isJsonObject).findLast(({ name }) => name === flag)?.value
    : valueAt(args, flag);
}
