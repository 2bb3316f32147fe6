import type { Assets } from '../assets/graph.ts';
import { firstPodNetwork } from '../assets/pod-network.ts';
import type { PlacedNode } from '../assets/topology.ts';
import type { ArchiveEntry } from '../base/archive.ts';
import { machineOrigin } from '../spec/providers.ts';
import { readable } from './entries.ts';

/** What runtime.sh reads. */
export function podNetworkFiles({ inputs }: Assets, node: PlacedNode): ArchiveEntry[] {
  const { cni, kubeProxy } = inputs.spec.networking;
  // Elsewhere the other nodes may be unknown or on other links, so all is left to the agent.
  const first = cni === 'slipway' && machineOrigin(inputs.spec) === 'local' && firstPodNetwork(inputs, node);
  return [
    ...(first ? [readable('/run/slipway/routes', first.routes), readable('/run/slipway/rules.nft', first.rules)] : []),
    ...(kubeProxy === 'ipvs' ? [readable('/run/slipway/needs-ipvs', '')] : []),
  ];
}
