import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { messageOf } from '../../base/errors.ts';
import { type Json, listAt, valueAt } from '../../base/json.ts';
import type { Command } from '../../base/process.ts';
import type { KubeClient } from '../../kube/client.ts';
import { textAt, uidOf } from '../../kube/objects.ts';
import { coalesced, follow } from '../follow.ts';
import { type Listener, listen } from './listeners.ts';
import { type Assignment, addressesOf, assignAddresses, balancerWarner, isOurs, publish } from './services.ts';
import { type Target, Tunnel } from './tunnel.ts';

interface Served extends Assignment {
  faults: string[];
}

const sharedAddress = '127.0.0.1';
const rebindMs = 3000;

/** A /24 of the loopback range that follows from the cluster's id. Undefined where only 127.0.0.1 exists, as on macOS. */
export async function loopbackPool(clusterId: string): Promise<string[] | undefined> {
  const [high = 0, low] = createHash('sha256').update(clusterId).digest();
  const pool = Array.from({ length: 254 }, (_, index) => `127.${1 + (high % 254)}.${low}.${index + 1}`);
  const trial = createServer().listen(0, pool[0]);
  return once(trial, 'listening')
    .then(
      () => pool,
      () => undefined,
    )
    .finally(() => trial.close());
}

function targetsOf(service: Json): Target[] {
  return listAt(service, 'spec', 'ports').map((entry) => ({
    protocol: textAt(entry, 'protocol'),
    address: textAt(service, 'spec', 'clusterIP'),
    port: Number(valueAt(entry, 'port')),
  }));
}

/** Serves LoadBalancer Services on the host's loopback, through a tunnel to the dialer that `dialer` runs. */
export function balanceOnLoopback(
  client: KubeClient,
  pool: string[] | undefined,
  dialer: Command,
  signal?: AbortSignal,
): Promise<void> {
  const warn = balancerWarner(client);
  const listeners = new Map<string, Listener>();
  const keyOf = (service: Json, address: string, target: Target): string =>
    JSON.stringify([uidOf(service), address, target]);
  let services: Json[] = [];
  let retry: NodeJS.Timeout | undefined;
  const tunnel = new Tunnel(dialer, (reason) => {
    for (const service of services.filter(isOurs)) {
      warn(service, `The host's tunnel into the cluster failed: ${reason}`).catch(() => {});
    }
  });

  /** A Service has its address as long as one of its ports answers there. */
  async function serve({ service, addresses: [address] }: Assignment): Promise<Served> {
    if (!address) return { service, addresses: [], faults: ['No loopback address is left for this cluster.'] };
    const targets = targetsOf(service);
    const faults: string[] = [];
    for (const target of targets.filter((target) => !listeners.has(keyOf(service, address, target)))) {
      await listen(address, target, tunnel).then(
        (listener) => listeners.set(keyOf(service, address, target), listener),
        (error: unknown) => faults.push(messageOf(error)),
      );
    }
    return { service, addresses: faults.length < targets.length ? [address] : [], faults };
  }

  const update = coalesced('load balancers', async () => {
    clearTimeout(retry);
    const assignments = pool
      ? assignAddresses(services, () => [pool])
      : services.filter(isOurs).map((service) => ({ service, addresses: [sharedAddress] }));
    const wanted = assignments.flatMap(({ service, addresses: [address = ''] }) =>
      targetsOf(service).map((target) => keyOf(service, address, target)),
    );
    for (const [key, listener] of [...listeners].filter(([key]) => !wanted.includes(key))) {
      listener.close();
      listeners.delete(key);
    }
    // Those that have an address go first, so that after a restart a newcomer does not take their port.
    assignments.sort((a, b) => addressesOf(b.service).length - addressesOf(a.service).length);
    const served: Served[] = [];
    for (const assignment of assignments) served.push(await serve(assignment));
    await publish(client, services, served, 'Proxy');
    for (const { service, faults } of served) for (const fault of faults) await warn(service, fault);
    if (served.some(({ faults }) => faults.length > 0)) retry = setTimeout(update, rebindMs);
  });
  const keep = (all: Json[]): void => {
    services = all;
    update();
  };
  return follow(client, '/api/v1/services', keep, signal).then(() => keep([]));
}
