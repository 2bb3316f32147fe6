import type { AssetInputs } from '../assets/graph.ts';
import { staticPodPatchesFolder } from '../assets/kubeadm.ts';
import type { ArchiveEntry } from '../base/archive.ts';
import type { JsonObject } from '../base/json.ts';
import { toYaml } from '../base/yaml.ts';
import { kubernetesStaticPods } from '../kube/static-pods.ts';
import { programMounts, programsFolder } from '../release/layout.ts';
import { readable } from './entries.ts';

/** With these, the static pods that kubeadm renders mount the node's programs. */
export function staticPodPatches({ kubernetes, etcdFrom = kubernetes }: AssetInputs['versions']): ArchiveEntry[] {
  // etcd outlasts the release that it came with, and the next one's image of that name looks elsewhere.
  const env = [{ name: 'PATH', value: `${programsFolder(etcdFrom)}/bin:/usr/bin` }];
  return [patch('etcd', etcdFrom, { env }), ...kubernetesStaticPods.map((name) => patch(name, kubernetes))];
}

function patch(name: string, version: string, container: JsonObject = {}): ArchiveEntry {
  const { volumes, volumeMounts } = programMounts(version);
  return readable(
    `${staticPodPatchesFolder}/${name}-programs.yaml`,
    toYaml({ spec: { volumes, containers: [{ name, volumeMounts, ...container }] } }),
  );
}
