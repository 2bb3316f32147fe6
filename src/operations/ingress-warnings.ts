import { once } from 'node:events';
import { connect } from 'node:net';
import { quietTask } from '../base/events.ts';
import { runInline } from '../providers/inline.ts';
import { machineOrigin } from '../spec/providers.ts';
import type { StoredCluster } from './stored-cluster.ts';

/** One for each ingress address at which nothing answers. `node` asks too, as this host may have no route there. */
export async function ingressWarnings(cluster: StoredCluster, node: string | undefined): Promise<string[]> {
  const { spec } = cluster.record;
  if (machineOrigin(spec) === 'local') return [];
  const asked = machineOrigin(spec) === 'self-booting' ? undefined : node;
  const warnings = (spec.networking.ingress?.virtualAddresses ?? []).map(async (address) => {
    if ((await answersHere(address)) || (asked && (await answersOn(cluster, asked, address)))) return [];
    return `No ingress controller answers at ${address}, on port 80 or 443${asked ? '' : ', as seen from here'}. Install one that has these as host ports, or whose Service has the address among its externalIPs.`;
  });
  return (await Promise.all(warnings)).flat();
}

function answersHere(host: string): Promise<boolean> {
  const knock = async (port: number): Promise<true> => {
    const socket = connect({ host, port });
    await once(socket, 'connect', { signal: AbortSignal.timeout(2000) }).finally(() => socket.destroy());
    return true;
  };
  return Promise.any([80, 443].map(knock)).catch(() => false);
}

async function answersOn({ provider }: StoredCluster, node: string, address: string): Promise<boolean> {
  const task = quietTask(AbortSignal.timeout(10_000));
  const call = { script: 'ingress-ready.sh', args: [address], purpose: `look for an ingress controller at ${address}` };
  try {
    await runInline(await provider.machine(node, task.signal), call, task);
    return true;
  } catch {
    return false;
  }
}
