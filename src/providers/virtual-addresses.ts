// What only a machine on the link can tell of the virtual addresses.
import { SlipwayError } from '../base/errors.ts';
import type { Task } from '../base/events.ts';
import type { NodeSpec } from '../spec/nodes.ts';
import type { ClusterSpec } from '../spec/spec.ts';
import type { Machine } from './provider.ts';
import { type HostFacts, isAddressInUse, isOnLinkOf } from './survey.ts';

export interface Surveyed {
  machine: Machine;
  facts: HostFacts;
}

export function requireOnLink({ networking }: ClusterSpec, { name, role }: NodeSpec, facts: HostFacts): void {
  const { virtualAddress } = networking.apiServer;
  if (role === 'control-plane' && virtualAddress && !isOnLinkOf(facts, virtualAddress))
    throw offLink(virtualAddress, name, [facts]);
}

/** Before any machine stands for them. */
export async function requireFree(addresses: string[], machines: Surveyed[], hint: string, task: Task): Promise<void> {
  for (const address of addresses) {
    const neighbour = machines.find(({ facts }) => isOnLinkOf(facts, address));
    const all = machines.map(({ facts }) => facts);
    if (!neighbour) throw offLink(address, 'any machine', all);
    const holder = machines.find(({ facts }) => facts.addresses.some((own) => own.address === address));
    if (!holder && !(await isAddressInUse(neighbour.machine, address, task))) continue;
    const message = `${holder?.machine.name ?? 'Another machine'} has the address ${address} already.`;
    throw new SlipwayError('virtual-address-in-use', message, { kind: 'infrastructure', hint });
  }
}

function offLink(address: string, whose: string, machines: HostFacts[]): SlipwayError {
  const links = new Set(machines.flatMap(({ addresses }) => addresses.flatMap(({ link }) => link ?? [])));
  const message = `The virtual address ${address} is not on the link of ${whose} (${[...links].join(', ')}).`;
  return new SlipwayError('virtual-address-off-link', message, {
    kind: 'infrastructure',
    hint: 'Machines can hold only an address of their own subnet. Those that share none need a balancer of yours.',
  });
}
