import { createHash } from 'node:crypto';
import type { AssetInputs } from '../assets/graph.ts';
import type { Place } from '../assets/topology.ts';
import type { Task } from '../base/events.ts';
import type { Machine } from '../providers/provider.ts';
import { familyOf } from '../spec/subnet.ts';
import { readable } from './entries.ts';
import { runScript, scriptEntry, scriptsFolder } from './scripts.ts';
import { serviceUnit } from './units.ts';

/** Not `keepalived`, which the host may run for itself. Stopping it hands the address on at once. */
export const virtualAddressService = 'slipway-keepalived';

const configPath = '/etc/kubernetes/slipway/keepalived.conf';

/** Has a control plane stand for the virtual address whenever its API is ready. Without such an address, does nothing. */
export async function installVirtualAddress(
  machine: Machine,
  { spec }: AssetInputs,
  node: Place,
  task: Task,
): Promise<void> {
  const { virtualAddress } = spec.networking.apiServer;
  if (virtualAddress === undefined) return;
  const own = (familyOf(virtualAddress) === 'ipv6' && node.ipv6) || node.ipv4;
  const files = [
    readable(configPath, keepalivedConfig(virtualAddress)),
    ...(await Promise.all(['keepalived.sh', 'api-ready.sh'].map(scriptEntry))),
    serviceUnit(virtualAddressService, {
      command: ['/bin/sh', `${scriptsFolder}/keepalived.sh`, configPath, own],
      // It would leave a file of its own in /etc/iproute2.
      settings: ['ProtectSystem=full'],
    }),
  ];
  const purpose = `start keepalived on ${machine.name}`;
  await runScript(machine, { script: 'start.sh', args: [virtualAddressService], files, purpose }, task);
}

/** All are equals, found by multicast, and the holder keeps the address until its API fails: each move breaks connections. */
function keepalivedConfig(address: string): string {
  // Must differ from the id of every other virtual router on the link, as its address does.
  const isIpv4 = familyOf(address) === 'ipv4';
  const lastByte = isIpv4 ? Number(address.split('.')[3]) : createHash('sha256').update(address).digest().readUInt8();
  return `global_defs {
  script_user root
  enable_script_security
  vrrp_version 3
}
vrrp_script api {
  script "${scriptsFolder}/api-ready.sh"
  interval 1
  timeout 4
  fall 3
  rise 1
  init_fail
}
vrrp_instance api {
  state BACKUP
  nopreempt
  interface %LINK%
  virtual_router_id ${lastByte || 255}
  advert_int 0.5
  virtual_ipaddress {
    ${address}
  }
  track_script {
    api
  }
}
`;
}
