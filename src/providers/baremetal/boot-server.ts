import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import * as z from 'zod';
import { SlipwayError } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import { StoredFormat } from '../../base/stored.ts';
import type { MetalHost } from '../../spec/baremetal.ts';
import { familyOf } from '../../spec/subnet.ts';
import { bootsByPxe } from './host-offer.ts';
import type { Netboot, NetbootOptions } from './netboot/offer.ts';
import type { Rack } from './rack.ts';

/** By the cluster's folder. A platform is opened anew when the spec changes, while the last may still be serving. */
const serving = new Map<string, { netboot: Promise<Netboot>; users: Set<BootServer> }>();

export const bootSecretFormat = new StoredFormat(1, z.object({ secret: z.string() }));

/** Serves what hosts boot, for as long as any platform of the cluster has it open. */
export class BootServer {
  constructor(private readonly rack: Rack) {}

  async check(hosts: MetalHost[], task: Task): Promise<void> {
    if (serving.has(this.rack.cluster.folder)) return;
    const [options, { checkNetboot }] = [await this.options(hosts), await import('./netboot/netboot.ts')];
    // It reads the whole image.
    await this.rack.checkOnce({ ...options, settings: undefined }, () => checkNetboot(options, task));
  }

  open(task: Task): Promise<Netboot> {
    const { folder } = this.rack.cluster;
    const shared = serving.get(folder) ?? { netboot: this.start(task), users: new Set() };
    serving.set(folder, shared);
    shared.users.add(this);
    return shared.netboot;
  }

  async close(): Promise<void> {
    const { folder } = this.rack.cluster;
    const shared = serving.get(folder);
    if (!shared?.users.delete(this) || shared.users.size > 0) return;
    serving.delete(folder);
    await (await shared.netboot.catch(() => undefined))?.close();
  }

  private async start(task: Task): Promise<Netboot> {
    const options = await this.options(await this.rack.notInstalled(this.rack.nodes));
    return (await import('./netboot/netboot.ts')).openNetboot({ ...options, secret: await this.secret() }, task);
  }

  private async options(hosts: MetalHost[]): Promise<NetbootOptions> {
    const { osImage: image, bootServer } = this.rack.settings;
    if (!image) throw lacking('osImage', 'the disk image of the OS that the hosts are to run');
    return {
      settings: this.rack.cluster.settings,
      image,
      address: bootServer.address ?? (await this.ownAddress(hosts)),
      port: bootServer.port,
      pxeMacs: hosts.filter(bootsByPxe).map(({ bootMACAddress }) => bootMACAddress),
    };
  }

  /** On the way to the hosts' network, or failing any address in that, to a BMC. */
  private async ownAddress(hosts: MetalHost[]): Promise<string> {
    const { networking, addresses } = this.rack.spec;
    const candidates = [
      ...hosts.map(({ address }) => address),
      networking.apiServer.virtualAddress,
      ...Object.values(addresses?.nodes ?? {}),
      ...hosts.map(({ bmc }) => bmc && (bmc.endpoint.protocol === 'ipmi' ? bmc.endpoint.host : hostIn(bmc.endpoint))),
    ];
    const near = candidates.find((one) => one && familyOf(one) === 'ipv4');
    if (!near) throw lacking('bootServer.address', "this machine's address on the hosts' network");
    return (await import('./netboot/netboot.ts')).addressTowards(near);
  }

  /** With it a host has the same URL in every run, so an image that a user has attached by hand still serves. */
  private async secret(): Promise<string> {
    const path = join(this.rack.cluster.folder, 'boot-server.json');
    const file = bootSecretFormat.fileAt(path);
    const kept = await file.read();
    if (kept) return kept.secret;
    const secret = randomBytes(32).toString('hex');
    await file.write({ secret });
    return secret;
  }
}

function hostIn({ origin }: { origin: string }): string {
  return new URL(origin).hostname;
}

function lacking(field: string, what: string): SlipwayError {
  return new SlipwayError('missing-field', `To install hosts, slipway needs ${what}.`, {
    kind: 'config',
    hint: `Give it as ${field} in the settings of baremetal.`,
  });
}
