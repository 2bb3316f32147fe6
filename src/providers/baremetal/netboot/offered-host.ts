import { digestOf } from '../../../base/digest.ts';
import { SlipwayError } from '../../../base/errors.ts';
import type { Task } from '../../../base/events.ts';
import { Pending, waitFor } from '../../../base/wait.ts';
import { someOf } from '../../../base/words.ts';
import { type Content, lengthOf } from './content.ts';
import { chooseDisk, describeDisk } from './disks.ts';
import { type HostOffer, type Installation, type Offer, type Stage, stages } from './offer.ts';
import type { VerifiedImage } from './os-image.ts';
import { parseReport, parseStart, type Report, type Start } from './reports.ts';
import type { Answer, Folder } from './server.ts';

export interface Provisions {
  url: string;
  files: ReadonlyMap<string, Content>;
  image: VerifiedImage;
  seed: Buffer;
  /** The MAC addresses that have asked to boot and are no host's. */
  strangers: ReadonlySet<string>;
  /** Called once, as the host leaves the offer for whatever reason. */
  onEnd(): void;
}

/** One host's way from its offer to its installed disk. */
export class OfferedHost implements Offer, Folder {
  readonly isoUrl: string;
  private reached: Stage = 'offered';
  /** Present once a disk may be erased. */
  private attempt: (Installation & { peer: string }) | undefined;
  private outcome: Promise<Installation> | undefined;

  constructor(
    readonly host: HostOffer,
    private readonly provisions: Provisions,
  ) {
    this.isoUrl = `${provisions.url}/boot.iso`;
  }

  get isOpen(): boolean {
    return this.outcome === undefined;
  }

  stage(): Stage {
    return this.reached;
  }

  awaited(): string {
    const { name, mac, method } = this.host;
    const { strangers, url } = this.provisions;
    const { origin } = new URL(url);
    const others = strangers.size > 0 ? `; only ${someOf([...strangers])} did` : '';
    const awaited: Record<Stage, string> = {
      offered: method === 'pxe' ? `ask for a network boot from ${mac}${others}` : `read its ISO from ${origin}`,
      asked: `load the installer from ${origin}, as it has asked for a network boot`,
      loading: `start the installer and report to ${origin}`,
      started: 'choose a disk',
      writing: `write the image to ${this.attempt?.disk}`,
      seeding: 'add its boot document',
      installed: 'reboot',
    };
    return `${name} to ${awaited[this.reached]}`;
  }

  installed(task: Task): Promise<Installation> {
    return waitFor(task, async () => this.outcome ?? new Pending(this.awaited()));
  }

  withdraw(): void {
    this.fail(this.failure('offer-withdrawn', 'slipway stopped serving it'));
  }

  fail(error: SlipwayError): void {
    this.end(() => Promise.reject(error));
  }

  reach(stage: Stage): void {
    if (stages.indexOf(stage) > stages.indexOf(this.reached)) this.reached = stage;
  }

  get(name: string, peer: string): Content | undefined {
    if (!this.isOpen) return undefined;
    const { files, image, seed } = this.provisions;
    if (files.has(name)) this.reach('loading');
    if (peer !== this.attempt?.peer) return files.get(name);
    return name === 'image' ? image.content : name === 'seed.iso' ? [seed] : files.get(name);
  }

  async post(name: string, body: string, peer: string): Promise<Answer> {
    if (name === 'report') {
      const report = parseReport(body);
      return report ? this.hear(report, peer) : 400;
    }
    if (name !== 'start' || !this.isOpen) return 404;
    const start = parseStart(body);
    return start ? this.start(start, peer) : 400;
  }

  /** A host that was reset halfway starts again. */
  private start({ address, disks }: Start, peer: string): Answer {
    const { image, seed } = this.provisions;
    this.reach('started');
    const choice = chooseDisk(disks, this.host.hints ?? {}, image.diskBytes);
    if ('reason' in choice) {
      const untouched = this.attempt ? '' : '. Nothing was erased';
      this.fail(this.failure('no-root-disk', choice.reason + untouched, choice.hint));
      return `action=stop\nreason=${choice.reason}\n`;
    }
    this.attempt = { address, disk: describeDisk(choice.disk), peer };
    this.reached = 'writing';
    const orders = {
      action: 'install',
      disk: choice.disk.name,
      compression: image.compression,
      sha256: image.sha256,
      bytes: lengthOf(image.content),
      seed: digestOf(seed),
    };
    return Object.entries(orders)
      .map(([key, value]) => `${key}=${value}\n`)
      .join('');
  }

  private async hear({ stage, reason }: Report, peer: string): Promise<Answer> {
    // A report that is repeated must wait for `beforeReboot` as the first does.
    const isRepeat = stage === 'installed' && this.reached === 'installed';
    if (!this.isOpen && !isRepeat) return 404;
    if (stage === 'failed') {
      this.fail(this.failure('install-failed', reason, "The host's console may say more."));
      return '';
    }
    if (peer !== this.attempt?.peer) return 409;
    this.reach(stage);
    if (stage === 'seeding') return '';
    const installation = { address: this.attempt.address, disk: this.attempt.disk };
    this.end(async () => {
      await this.host.beforeReboot?.(installation);
      return installation;
    });
    await this.outcome?.catch(() => {});
    return '';
  }

  private end(outcome: () => Promise<Installation>): void {
    if (!this.isOpen) return;
    this.outcome = Promise.resolve().then(outcome);
    // Nobody may be waiting.
    this.outcome.catch(() => {});
    this.provisions.onEnd();
  }

  private failure(code: string, reason: string, hint?: string): SlipwayError {
    return new SlipwayError(code, `The host ${this.host.name} was not installed: ${reason}.`, {
      kind: 'infrastructure',
      hint,
    });
  }
}
