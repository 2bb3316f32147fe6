import { mebibyte } from '../../base/limits.ts';
import { errorAt, type Finding, type Path, warningAt } from '../findings.ts';
import { covers, installedPaths } from '../node-paths.ts';
import { machineOrigin } from '../providers.ts';
import { bytesIn } from '../quantity.ts';
import { isRehearsalName } from '../rehearsal.ts';
import { wrongControlPlaneCount } from '../rules.ts';
import type { NodeGroup } from '../spec.ts';
import { groupsOf, type PlacedGroup, type Subject } from './subject.ts';

export function* checkGroups({ spec, format, rehearsal, trusts, nameOf }: Subject): Generator<Finding> {
  const { count } = spec.controlPlane;
  if (count % 2 === 0 && trusts(['controlPlane', 'count'])) {
    const advice = `With ${count} control planes, etcd survives no more failures than with ${count - 1}. Use 1, 3 or 5.`;
    // The other formats allow it, and a site may have no more machines.
    const isCopy = rehearsal || isRehearsalName(spec.name) || spec.conventions === 'kind';
    yield format !== 'slipway' || isCopy || machineOrigin(spec) !== 'local'
      ? warningAt(['controlPlane', 'count'], 'even-count', advice)
      : errorAt(['controlPlane', 'count'], 'invalid-count', wrongControlPlaneCount(count));
  }
  for (const placed of groupsOf(spec)) {
    const { path, group, isPool } = placed;
    if (group.count < (group.nodes?.length ?? 0) && trusts([...path, 'count'])) {
      const message = `The count is ${group.count}, so the settings of later nodes have no effect. Raise it, or remove them.`;
      yield warningAt([...path, 'nodes', group.count], 'no-effect', message);
    }
    for (const [at, first] of repeats(placed, 'mounts', ({ nodePath }) => nodePath)) {
      const message = `${nameOf(first)} has the same path in the node. Mount one of them elsewhere.`;
      yield errorAt([...at, 'nodePath'], 'duplicate-mount', message);
    }
    for (const [index, { nodePath }] of group.mounts.entries()) {
      const hidden = installedPaths.find((installed) => covers(nodePath, installed));
      if (!hidden) continue;
      const message = `slipway writes ${hidden} on the node, and this mount would put that on the host. Mount a path beside or below it.`;
      yield errorAt([...path, 'mounts', index, 'nodePath'], 'reserved-path', message);
    }
    for (const [at, first] of repeats(placed, 'taints', ({ key, effect }) => `${key}:${effect}`)) {
      yield errorAt(at, 'duplicate-taint', `${nameOf(first)} has the same key and effect. Keep one of the two.`);
    }
    const { memory } = group.resources;
    const least = isPool ? 256 : 768;
    if (memory !== undefined && (bytesIn(memory) ?? 0) < least * mebibyte) {
      const amount = /\d$/.test(memory) ? `${memory} bytes` : memory;
      const message = `A ${isPool ? 'worker' : 'control plane'} cannot run in ${amount}. Give it at least ${least}Mi.`;
      yield errorAt([...path, 'resources', 'memory'], 'too-little-memory', message);
    }
  }
}

/** The path of each item whose key came before, in the group or its parent, with the path at which it first came. */
function* repeats<F extends 'mounts' | 'taints'>(
  placed: PlacedGroup,
  field: F,
  keyOf: (item: NodeGroup[F][number]) => string,
): Generator<[Path, Path]> {
  const seen = new Map<string, Path>();
  for (const owner of placed.parent ? [placed.parent, placed] : [placed]) {
    for (const [index, item] of owner.group[field].entries()) {
      const path = [...owner.path, field, index];
      const first = seen.get(keyOf(item));
      if (first === undefined) seen.set(keyOf(item), path);
      else if (owner === placed) yield [path, first];
    }
  }
}
