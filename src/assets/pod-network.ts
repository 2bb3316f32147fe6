import { masqueradeRules } from '../agent/masquerade.ts';
import { routeCommands } from '../agent/routes.ts';
import { nodeRangeSize } from '../spec/pod-ranges.ts';
import { addressAt, parseSubnet } from '../spec/subnet.ts';
import type { AssetInputs } from './graph.ts';
import type { PlacedNode } from './topology.ts';

/** The pod range of each first node, by name. Chosen ahead, they let nodes be ready before the controllers run. */
export function podRanges(inputs: AssetInputs): Map<string, string> {
  const { prefix } = nodeRangeSize(inputs.spec);
  const subnet = parseSubnet(inputs.spec.networking.podSubnet);
  const rangeAt = (index: number): string => `${addressAt(subnet, index * 2 ** (32 - prefix))}/${prefix}`;
  return new Map(inputs.topology.nodes.map(({ name }, index) => [name, rangeAt(index)]));
}

/** What the agent will keep up on a node, for the time before it runs. */
export function firstPodNetwork(inputs: AssetInputs, self: PlacedNode): { routes: string; rules: string } {
  const ranges = podRanges(inputs);
  const others = inputs.topology.nodes.filter(({ name }) => name !== self.name);
  return {
    routes: routeCommands(new Map(others.map(({ name, address }) => [ranges.get(name) ?? '', address]))),
    rules: masqueradeRules(inputs.spec.networking.podSubnet),
  };
}
