import type { AssetInputs } from '../assets/graph.ts';
import type { PlacedNode } from '../assets/topology.ts';
import type { ArchiveEntry } from '../base/archive.ts';
import type { Task } from '../base/events.ts';
import { runInline } from '../providers/inline.ts';
import type { Machine } from '../providers/provider.ts';
import { machineOrigin } from '../spec/providers.ts';
import { readable } from './entries.ts';
import {
  advertFilter,
  apiRouter,
  filterTable,
  ingressNames,
  ingressRouters,
  keepalivedConfig,
  type VirtualRouter,
} from './keepalived.ts';
import { runScript, scriptEntry, scriptsFolder } from './scripts.ts';
import { serviceUnit } from './units.ts';

/** Not `keepalived`, which the host may run for itself. Stopping it hands the address on at once. */
export const virtualAddressService = 'slipway-keepalived';
export const ingressServices = Object.values(ingressNames).map(serviceOf);

function serviceOf(name: string): string {
  return `slipway-${name}`;
}

/** Has a node stand for the ingress addresses, and a control plane for the API's. Without any, does nothing. */
export async function installVirtualAddresses(
  machine: Machine,
  { spec }: AssetInputs,
  node: PlacedNode,
  task: Task,
): Promise<void> {
  const routers = [
    (node.role === 'control-plane' && apiRouter(spec.networking, node)) || [],
    machineOrigin(spec) === 'local' ? [] : ingressRouters(spec.networking, node),
  ].flat();
  if (routers.length === 0) return;
  const files = [await scriptEntry('keepalived.sh'), ...(await Promise.all(routers.map(filesOf))).flat()];
  const args = routers.map(({ name }) => serviceOf(name));
  await runScript(machine, { script: 'start.sh', args, files, purpose: `start keepalived on ${machine.name}` }, task);
}

/** Has a node give up the routers of these names, and forget them. */
export async function removeVirtualAddresses(machine: Machine, names: string[], task: Task): Promise<void> {
  const purpose = `stop keepalived on ${machine.name}`;
  await runInline(machine, { script: 'drop-keepalived.sh', args: names, purpose }, task);
}

async function filesOf(router: VirtualRouter): Promise<ArchiveEntry[]> {
  const path = `/etc/kubernetes/slipway/${router.name}`;
  return [
    readable(`${path}.conf`, keepalivedConfig(router)),
    readable(`${path}.nft`, advertFilter(router)),
    await scriptEntry(router.check[0]),
    serviceUnit(serviceOf(router.name), {
      command: ['/bin/sh', `${scriptsFolder}/keepalived.sh`, `${path}.conf`, router.near],
      // It would leave a file of its own in /etc/iproute2.
      settings: ['ProtectSystem=full', `ExecStopPost=-/usr/bin/env nft delete ${filterTable(router)}`],
    }),
  ];
}
