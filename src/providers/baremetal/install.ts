import { messageOf } from '../../base/errors.ts';
import { type Task, uninterrupted } from '../../base/events.ts';
import type { MetalHost } from '../../spec/baremetal.ts';
import type { Sighting } from '../cloud/platform.ts';
import type { Bmc } from './bmc/bmc.ts';
import { Switch } from './bmc/power.ts';
import type { BootServer } from './boot-server.ts';
import { greetingAt } from './greeting.ts';
import { bootsByPxe, offerFor } from './host-offer.ts';
import type { Installation, Offer, Stage } from './netboot/offer.ts';
import { type Rack, whereIs } from './rack.ts';
import { disarm } from './release.ts';

/** Puts the OS on hosts, and starts those that have it. Each host's record is ahead of what is done to it. */
export class Installer {
  /** How far the hosts have got whose install is under way, or has failed. */
  private readonly offers = new Map<string, Offer>();

  constructor(
    private readonly rack: Rack,
    private readonly server: BootServer,
  ) {}

  async install(host: MetalHost, userData: string, task: Task): Promise<void> {
    const { records, cluster } = this.rack;
    const { name } = host;
    const [bmc, netboot] = [await this.rack.bmc(host, task), await this.server.open(task)];
    const beforeReboot = async (installation: Installation): Promise<void> => {
      await records.update(host, { installation });
      await this.tryToDisarm(host, uninterrupted(task));
    };
    let offer: Offer | undefined;
    try {
      // Ahead of the offer, which an installer from a run that was killed would take up.
      // Gently, as a host that missed the installer in an earlier run is back in its old system.
      if (bmc) await new Switch(name, bmc).shutDown(task);
      offer = await netboot.offer({ ...offerFor(host, cluster.id, userData), beforeReboot });
      this.offers.set(name, offer);
      if (bmc) await this.boot(host, bmc, offer, task);
      else task.emit({ type: 'notice', message: howToStart(host, offer) });
      const { disk } = await offer.installed(task);
      task.emit({ type: 'notice', message: `${name} is installed on ${disk}.` });
    } catch (error) {
      offer?.withdraw();
      // It stays on, as its console may tell why.
      await this.tryToDisarm(host, uninterrupted(task));
      throw error;
    }
  }

  /** For a host that is installed. */
  async start(host: MetalHost, task: Task): Promise<void> {
    const { name } = host;
    const record = await this.rack.records.read(name);
    await this.tryToDisarm(host, task);
    const answers = async (): Promise<boolean> => !!(await greetingAt(this.rack.addressOf(name, record), task));
    try {
      const bmc = await this.rack.provenBmc(host, task);
      if (bmc) return await new Switch(name, bmc).on(task);
    } catch (error) {
      // A node that runs has no need of its BMC.
      if (!(await answers())) throw error;
      return;
    }
    if (record?.isMet && !(await answers()))
      task.emit({ type: 'notice', message: `Turn on ${name} (${whereIs(host)}). It is to boot from its disk.` });
  }

  async met(host: MetalHost, task: Task): Promise<void> {
    await this.tryToDisarm(host, task);
    const record = await this.rack.records.read(host.name);
    if (record?.isMarked) return;
    const greeting = await greetingAt(this.rack.addressOf(host.name, record), task);
    const isMarked = greeting?.clusterId === this.rack.cluster.id;
    if (isMarked || !record?.isMet) await this.rack.records.update(host, { isMet: true, isMarked });
  }

  async sight(host: MetalHost): Promise<Sighting> {
    const { installation, isMet } = (await this.rack.records.read(host.name)) ?? {};
    const offer = this.offers.get(host.name);
    if (!installation) return { account: offer && accountOf(host, offer) };
    const account = isMet
      ? 'It has taken logins before.'
      : `It is installed on ${installation.disk}, but takes no logins yet. Its firmware must boot from that disk, and the image must run cloud-init.`;
    return { address: host.address ?? installation.address, account };
  }

  private async boot(host: MetalHost, bmc: Bmc, offer: Offer, task: Task): Promise<void> {
    await this.rack.records.update(host, { isArmed: true });
    const isoUrl = bootsByPxe(host) ? undefined : offer.isoUrl;
    await bmc.bootOnce({ isoUrl, isUefi: host.bootMode !== 'legacy' }, task);
    await new Switch(host.name, bmc).on(task);
  }

  /** What is left is drift, which an apply or a delete mends. */
  private async tryToDisarm(host: MetalHost, task: Task): Promise<void> {
    await disarm(this.rack, host, task).catch((error: unknown) => {
      const message = `${host.name} may still be set to boot slipway's installer. ${messageOf(error)}`;
      this.rack.warn(task, 'boot-override-left', message);
    });
  }
}

function howToStart(host: MetalHost, { isoUrl }: Offer): string {
  const port = `from the network, on its port ${host.bootMACAddress}`;
  return `${host.name} has no BMC, so start it yourself: boot it once ${port}, or from ${isoUrl}. slipway waits for it.`;
}

function accountOf(host: MetalHost, offer: Offer): string {
  const untouched = 'Its disk is untouched.';
  const unheard = bootsByPxe(host)
    ? 'It never asked for a network boot: check its cable, its bootMACAddress, and that this machine is on its link.'
    : 'Its BMC never read the installer: check that the BMC can reach this machine.';
  // A BMC looks at an image as it is inserted, whether its host then boots or not.
  const fetcher = bootsByPxe(host) ? 'It fetched' : 'Its BMC reaches';
  const accounts: Record<Stage, string> = {
    offered: `${unheard} ${untouched}`,
    asked: `It asked for a network boot, but never fetched the installer: check that the site's DHCP server gives it an address. ${untouched}`,
    loading: `${fetcher} the installer, which never reported: look at its console, and check its bootMode and network settings. ${untouched}`,
    started: `The installer has reported. ${untouched}`,
    writing: 'The installer began to write its disk, and has not reported since.',
    seeding: 'Its disk has the image, but not yet the boot document.',
    installed: 'The installer has finished.',
  };
  return accounts[offer.stage()];
}
