import type { Path } from '../findings.ts';
import type { ClusterSpec, NodeGroup } from '../spec.ts';

/** A spec under examination, perhaps salvaged from a config with wrong fields. Paths are the spec's own. */
export interface Subject {
  spec: ClusterSpec;
  /** What the user wrote. */
  format: 'slipway' | 'kind' | 'install-config' | 'vlabs';
  /** Whether the spec is a local copy of a cluster that lives elsewhere. */
  rehearsal: boolean;
  /** False where a default stands in for a wrong value, about which nothing more should be said. */
  trusts(path: Path): boolean;
  /** The path as the user wrote it, for messages that point at a second place. */
  nameOf(path: Path): string;
}

export interface PlacedGroup {
  path: Path;
  group: NodeGroup;
  isPool: boolean;
  /** For an entry of `nodes`, which stands as a group of one: the group that it adds to. */
  parent?: PlacedGroup;
}

export function groupsOf(spec: ClusterSpec): PlacedGroup[] {
  const groups: PlacedGroup[] = [
    { path: ['controlPlane'], group: spec.controlPlane, isPool: false },
    ...spec.pools.map((group, index) => ({ path: ['pools', index], group, isPool: true })),
  ];
  return groups.flatMap((parent) => [
    parent,
    ...(parent.group.nodes ?? []).map((node, index) => ({
      path: [...parent.path, 'nodes', index],
      group: { ...node, count: 1, resources: {} },
      isPool: parent.isPool,
      parent,
    })),
  ]);
}

export function countNodes(spec: ClusterSpec): number {
  return spec.pools.reduce((sum, pool) => sum + pool.count, spec.controlPlane.count);
}

export function wholeGroups({ spec }: Subject): PlacedGroup[] {
  return groupsOf(spec).filter(({ parent }) => !parent);
}
