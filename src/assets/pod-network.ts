import { masqueradeRules } from '../agent/masquerade.ts';
import { routeCommands } from '../agent/routes.ts';
import { nodeRangeSize } from '../spec/pod-ranges.ts';
import { cidrOf, parseSubnet, parseSubnets, pieceOf } from '../spec/subnet.ts';
import type { AssetInputs } from './graph.ts';
import type { PlacedNode } from './topology.ts';

/**
 * Each node's pod ranges, by name. The first nodes' are chosen ahead, which lets them be ready before the controllers
 * run. A later node's are the controller manager's choice, and unknown until it has registered.
 */
export function podRanges({ spec, topology }: Pick<AssetInputs, 'spec' | 'topology'>): Map<string, string[]> {
  const { placement } = spec;
  if (placement) return new Map(topology.nodes.map(({ name }) => [name, placement[name]?.podRanges ?? []]));
  const rangesAt = (index: number): string[] =>
    parseSubnets(spec.networking.podSubnet).map((subnet) =>
      cidrOf(pieceOf(subnet, nodeRangeSize(spec, subnet.family).prefix, index)),
    );
  return new Map(topology.nodes.map(({ name }, index) => [name, rangesAt(index)]));
}

/** What the agent will keep up on a node, for the time before it runs. */
export function firstRoutes(inputs: AssetInputs, self: PlacedNode): string {
  const ranges = podRanges(inputs);
  const others = inputs.topology.nodes.filter(({ name }) => name !== self.name);
  const routes = others.flatMap((node) =>
    (ranges.get(node.name) ?? []).map((range) => [range, node[parseSubnet(range).family] ?? ''] as const),
  );
  return routeCommands(new Map(routes));
}

/** The same for its masquerading. */
export function firstMasquerade({ spec: { networking } }: AssetInputs): string | undefined {
  return networking.cni === 'slipway' ? masqueradeRules(networking.podSubnet) : undefined;
}
