import type { Assets } from '../assets/graph.ts';
import { firstRoutes } from '../assets/pod-network.ts';
import type { PlacedNode } from '../assets/topology.ts';
import type { ArchiveEntry } from '../base/archive.ts';
import { machineOrigin } from '../spec/providers.ts';
import { readable } from './entries.ts';

/** What runtime.sh reads. */
export function podNetworkFiles({ inputs }: Assets, node: PlacedNode): ArchiveEntry[] {
  const { cni, kubeProxy } = inputs.spec.networking;
  // Elsewhere the other nodes may be unknown or on other links, so all is left to the agent.
  const knowsRoutes = cni === 'slipway' && machineOrigin(inputs.spec) === 'local';
  return [
    ...(knowsRoutes ? [readable('/run/slipway/routes', firstRoutes(inputs, node))] : []),
    ...(kubeProxy === 'ipvs' ? [readable('/run/slipway/needs-ipvs', '')] : []),
  ];
}
