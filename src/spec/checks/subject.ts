import type { Path } from '../findings.ts';
import type { ClusterSpec, NodeGroup } from '../spec.ts';

/** A spec under examination, perhaps salvaged from a config with wrong fields. Paths are the spec's own. */
export interface Subject {
  spec: ClusterSpec;
  /** False where a default stands in for a wrong value, about which nothing more should be said. */
  trusts(path: Path): boolean;
  /** The path as the user wrote it, for messages that point at a second place. */
  nameOf(path: Path): string;
}

export interface PlacedGroup {
  path: Path;
  group: NodeGroup;
  isPool: boolean;
}

export function groupsOf(spec: ClusterSpec): PlacedGroup[] {
  return [
    { path: ['controlPlane'], group: spec.controlPlane, isPool: false },
    ...spec.pools.map((group, index) => ({ path: ['pools', index], group, isPool: true })),
  ];
}

export function countNodes(spec: ClusterSpec): number {
  return spec.pools.reduce((sum, pool) => sum + pool.count, spec.controlPlane.count);
}
