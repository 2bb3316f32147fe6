import { errorAt, type Finding, type Path, quote, warningAt } from '../findings.ts';
import type { ClusterSpec, KubeadmPatch } from '../spec.ts';
import { suggest } from '../suggest.ts';
import { countNodes, groupsOf, type Subject } from './subject.ts';

const clusterWideKinds = ['ClusterConfiguration', 'KubeProxyConfiguration'];

const kinds = [...clusterWideKinds, 'InitConfiguration', 'JoinConfiguration', 'KubeletConfiguration'];

export interface PlacedPatch {
  path: Path;
  patch: KubeadmPatch;
  isPool: boolean;
}

export function patchesOf(spec: ClusterSpec): PlacedPatch[] {
  return [{ path: [], group: spec, isPool: false }, ...groupsOf(spec)].flatMap(({ path, group, isPool }) =>
    group.kubeadmPatches.map((patch, index) => ({ path: [...path, 'kubeadmPatches', index], patch, isPool })),
  );
}

export function* checkPatches({ spec, trusts }: Subject): Generator<Finding> {
  const alone = countNodes(spec) === 1 && trusts(['controlPlane', 'count']) && trusts(['pools']);
  for (const { path, patch, isPool } of patchesOf(spec)) {
    const at = [...path, 'kind'];
    if (!kinds.includes(patch.kind)) {
      const message = `No kubeadm document has the kind ${quote(patch.kind)}, so this patch matches nothing. ${suggest(patch.kind, kinds)}`;
      yield warningAt(at, 'patch-matches-nothing', message);
    } else if (isPool && clusterWideKinds.includes(patch.kind)) {
      const message = `${patch.kind} is shared by the whole cluster. Move the patch to the top-level kubeadmPatches.`;
      yield errorAt(at, 'misplaced-patch', message);
    } else if (alone && patch.kind === 'JoinConfiguration') {
      const message = 'No node joins a cluster of one node, so this patch matches nothing. Patch InitConfiguration.';
      yield warningAt(at, 'patch-matches-nothing', message);
    }
  }
}
