import { isIPv4 } from 'node:net';
import { type Json, listAt } from '../base/json.ts';
import { run } from '../base/process.ts';
import { nameOf, textAt } from '../kube/objects.ts';
import { tryParseSubnet } from '../spec/subnet.ts';

/** Marks our routes in the kernel's table, so that we remove no other's. */
const routeProtocol = '213';

/** From each other node's pod range to that node's address. */
export function wantedRoutes(nodes: readonly Json[], self: string): Map<string, string> {
  const routes = new Map<string, string>();
  for (const node of nodes) {
    const range = textAt(node, 'spec', 'podCIDR');
    const address = listAt(node, 'status', 'addresses')
      .filter((entry) => textAt(entry, 'type') === 'InternalIP')
      .map((entry) => textAt(entry, 'address'))
      .find(isIPv4);
    if (nameOf(node) !== self && tryParseSubnet(range) && address) routes.set(range, address);
  }
  return routes;
}

/** For `ip -batch`. */
export function routeCommands(routes: Map<string, string>): string {
  return [...routes].map(([range, via]) => `route replace ${range} via ${via} proto ${routeProtocol}\n`).join('');
}

/** Gives a function that makes the kernel's routes match the nodes. Most changes to a Node change no route. */
export function routeKeeper(self: string): (nodes: Json[]) => Promise<void> {
  let applied: string | undefined;
  return async (nodes) => {
    const wanted = wantedRoutes(nodes, self);
    const additions = routeCommands(wanted);
    if (additions === applied) return;
    const present = listAt(JSON.parse(await run(['ip', '-json', 'route', 'show', 'proto', routeProtocol])));
    const stale = present.map((route) => textAt(route, 'dst')).filter((range) => !wanted.has(range));
    const removals = stale.map((range) => `route delete ${range} proto ${routeProtocol}\n`).join('');
    // One node that is out of reach must not cut off the rest.
    await run(['ip', '-force', '-batch', '-'], { input: removals + additions });
    applied = additions;
  };
}
