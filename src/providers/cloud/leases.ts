import { join } from 'node:path';
import * as z from 'zod';
import { type StoredFile, StoredFormat } from '../../base/stored.ts';
import { namedNodes } from '../../spec/cloud.ts';
import type { ClusterSpec } from '../../spec/spec.ts';
import { addressOf, type HostFacts } from '../survey.ts';

/** `earlier` are those of the node's former machines, which a spec may still have. */
const schema = z.object({ address: z.string().optional(), earlier: z.array(z.string()) });

export const leaseFormat = new StoredFormat(1, schema);

/** The addresses that machines have had by DHCP, noted at the first login there and so before any spec has them. */
export class Leases {
  constructor(private readonly folder: string) {}

  /** Where a node's machine is, if that is known, and whether that is for a DHCP server to say. */
  async find(name: string, { addresses }: ClusterSpec): Promise<{ address: string | undefined; isLeased: boolean }> {
    const given = addresses?.nodes[name];
    const { address, earlier = [] } = (await this.file(name).read()) ?? {};
    const isLeased = address !== undefined || given === undefined || earlier.includes(given);
    return { address: isLeased ? address : given, isLeased };
  }

  async note(name: string, address: string | undefined): Promise<void> {
    const lease = await this.file(name).read();
    if (lease?.address === address) return;
    const earlier = [...new Set([...(lease?.earlier ?? []), ...(lease?.address ? [lease.address] : [])])];
    await this.file(name).write({ address, earlier });
  }

  /** Gives a leased address the IPv6 one that the cluster needs besides, or takes away one that it does not. */
  async complete(name: string, spec: ClusterSpec, facts: HostFacts): Promise<void> {
    const { address, isLeased } = await this.find(name, spec);
    if (!address || !isLeased || spec.addresses?.nodes[name] === address) return;
    const ofIpv6 = spec.networking.machineSubnets?.filter((range) => range.includes(':')) ?? [];
    const machineSubnets = [`${dialled(address)}/32`, ...ofIpv6];
    await this.note(name, addressOf(facts, { ...spec.networking, machineSubnets }));
  }

  /** For a machine that is gone. The node's next one may get any address. */
  release(name: string): Promise<void> {
    return this.note(name, undefined);
  }

  async addTo(spec: ClusterSpec): Promise<ClusterSpec> {
    const nodes = { ...spec.addresses?.nodes };
    for (const { name } of namedNodes(spec)) {
      const address = (await this.file(name).read())?.address;
      if (address) nodes[name] = address;
    }
    return { ...spec, addresses: { ...spec.addresses, nodes } };
  }

  private file(name: string): StoredFile<z.infer<typeof schema>> {
    return leaseFormat.fileAt(join(this.folder, 'leases', `${name}.json`));
  }
}

/** Of an address as a spec has it, with any IPv6 one after a comma. */
export function dialled(address: string): string {
  return address.replace(/,.*/, '');
}
