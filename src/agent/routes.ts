import { type Json, listAt } from '../base/json.ts';
import { run } from '../base/process.ts';
import { textAt } from '../kube/objects.ts';
import { cidrOf } from '../spec/subnet.ts';
import { type Peer, peerOf } from './peers.ts';

/** Marks our routes in the kernel's table, so that we remove no other's. */
const routeProtocol = '213';

/** From pod ranges to what follows `via` in their routes. */
export type Routes = Map<string, string>;

/** From the peers' pod ranges to their addresses of the same family. */
export function directRoutes(peers: readonly Peer[]): Routes {
  const routes: Routes = new Map();
  for (const { ranges, addresses } of peers) {
    for (const range of ranges) {
      const via = addresses[range.family];
      if (via) routes.set(cidrOf(range), via);
    }
  }
  return routes;
}

/** For `ip -batch`. */
export function routeCommands(routes: Routes): string {
  return [...routes].map(([range, via]) => `route replace ${range} via ${via} proto ${routeProtocol}\n`).join('');
}

/** Makes these our only routes. */
export async function setRoutes(wanted: Routes): Promise<void> {
  // With one table, ip would list only IPv4.
  const listed = await run(['ip', '-json', 'route', 'show', 'table', 'all', 'proto', routeProtocol]);
  const present = listAt(JSON.parse(listed));
  const stale = present.map((route) => textAt(route, 'dst')).filter((range) => !wanted.has(range));
  const removals = stale.map((range) => `route delete ${range} proto ${routeProtocol}\n`).join('');
  // One node that is out of reach must not cut off the rest.
  await run(['ip', '-force', '-batch', '-'], { input: removals + routeCommands(wanted) });
}

/**
 * For nodes that all share a link, gives a function that makes the kernel's routes match them.
 * Most changes to a Node change no route.
 */
export function routeKeeper(self: string): (nodes: Json[]) => Promise<void> {
  let applied: string | undefined;
  return async (nodes) => {
    const wanted = directRoutes(nodes.map(peerOf).filter(({ name }) => name !== self));
    const commands = routeCommands(wanted);
    if (commands === applied) return;
    await setRoutes(wanted);
    applied = commands;
  };
}
