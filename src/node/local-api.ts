import { hasCloudBalancer } from '../assets/cloud-balancer.ts';
import type { AssetInputs } from '../assets/graph.ts';
import { apiPort, type PlacedNode } from '../assets/topology.ts';
import type { ArchiveEntry } from '../base/archive.ts';
import { familyOf } from '../spec/subnet.ts';
import { readable } from './entries.ts';

/**
 * A cloud's internal balancer drops a call from behind it. These rules for nft have a control plane, with its pods,
 * answer such calls itself, so that all nodes can be given one address for the API. A balancer that is known by name is
 * a proxy, and drops none.
 */
export function localApiRules({ spec, topology: { api } }: AssetInputs, node: PlacedNode): ArchiveEntry | undefined {
  if (!hasCloudBalancer(spec) || node.role !== 'control-plane' || !familyOf(api.ipv4)) return undefined;
  const table = 'table ip slipway-api';
  const chain = (hook: string): string => `  chain ${hook} {
    type nat hook ${hook} priority -110
    ip daddr ${api.ipv4} tcp dport ${api.port} dnat to ${node.ipv4}:${apiPort}
  }
`;
  const rules = `${table}\ndelete ${table}\n${table} {\n${chain('output')}${chain('prerouting')}}\n`;
  return readable('/etc/kubernetes/slipway/local-api.nft', rules);
}
