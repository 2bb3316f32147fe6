import { errorAt, type Finding } from '../findings.ts';
import { mebibyte } from '../input/limits.ts';
import { covers, installedPaths } from '../node-paths.ts';
import { bytesIn } from '../quantity.ts';
import { groupsOf, type Subject } from './subject.ts';

export function* checkGroups({ spec, nameOf }: Subject): Generator<Finding> {
  for (const { path, group, isPool } of groupsOf(spec)) {
    for (const [index, first] of repeats(group.mounts.map(({ nodePath }) => nodePath))) {
      const message = `${nameOf([...path, 'mounts', first])} has the same nodePath. Mount one of them elsewhere.`;
      yield errorAt([...path, 'mounts', index, 'nodePath'], 'duplicate-mount', message);
    }
    for (const [index, { nodePath }] of group.mounts.entries()) {
      const hidden = installedPaths.find((installed) => covers(nodePath, installed));
      if (!hidden) continue;
      const message = `slipway writes ${hidden} on the node, and this mount would put that on the host. Mount a path beside or below it.`;
      yield errorAt([...path, 'mounts', index, 'nodePath'], 'reserved-path', message);
    }
    for (const [index, first] of repeats(group.taints.map(({ key, effect }) => `${key}:${effect}`))) {
      const message = `${nameOf([...path, 'taints', first])} has the same key and effect. Keep one of the two.`;
      yield errorAt([...path, 'taints', index], 'duplicate-taint', message);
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

/** The index of each key that came before, with the index at which it first came. */
function* repeats(keys: readonly string[]): Generator<[number, number]> {
  const seen = new Map<string, number>();
  for (const [index, key] of keys.entries()) {
    const first = seen.get(key);
    if (first === undefined) seen.set(key, index);
    else yield [index, first];
  }
}
