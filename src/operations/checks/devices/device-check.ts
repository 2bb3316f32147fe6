import type { Json } from '../../../base/json.ts';
import { Pending } from '../../../base/wait.ts';
import { someOf } from '../../../base/words.ts';
import { nameOf } from '../../../kube/objects.ts';
import { waitOnApi } from '../../../kube/waits.ts';
import { type DeviceKind, deviceKinds, deviceResource, devicesIn } from '../../../spec/devices.ts';
import type { ClusterSpec } from '../../../spec/spec.ts';
import type { TitledCheck } from '../at-rest.ts';
import { type Check, checkFailed, type Workbench } from '../workbench.ts';
import { DeviceJob, type Showing } from './device-job.ts';
import { lowestPriority, namespaceLabels, proofProgram } from './objects.ts';
import { Offers } from './offers.ts';

export const deviceCheckNames: Record<DeviceKind, string> = { nvidia: 'gpu', sgx: 'sgx' };

const pollMs = 250;

function kindsOf(spec: ClusterSpec): DeviceKind[] {
  const devices = devicesIn(spec);
  return deviceKinds.filter((kind) => devices.some((device) => device.kind === kind));
}

/** What the checks at rest and around a change share. */
abstract class DeviceCheck implements Check {
  readonly name: string;
  readonly namespaceLabels = namespaceLabels;
  readonly givesWay = true;
  isUnproven = false;
  protected readonly offers: Offers;
  protected nodes: Json[] = [];

  constructor(
    protected readonly kind: DeviceKind,
    discarded: readonly string[] = [],
  ) {
    this.name = deviceCheckNames[kind];
    this.offers = new Offers(kind, discarded);
  }

  async whyNot(bench: Workbench): Promise<string | undefined> {
    this.nodes = await this.offers.survey(bench);
    return this.nodes.length === 0 ? `No node that takes pods has ${deviceResource[this.kind]}.` : undefined;
  }

  protected async prepare(bench: Workbench): Promise<void> {
    await this.offers.requireWhole(bench);
    await bench.apply(await lowestPriority(bench), await proofProgram(this.nodes[0]));
  }
}

/** One Job, which holds a device for as long as the change lasts or until another pod needs it. */
class SpanningCheck extends DeviceCheck {
  private readonly job = new DeviceJob(this.name, this.kind, this.offers);

  async setUp(bench: Workbench): Promise<void> {
    await this.prepare(bench);
    await this.job.make(bench);
    await this.probe(bench);
  }

  enter(bench: Workbench): Promise<void> {
    return this.probe(bench);
  }

  async probe(bench: Workbench): Promise<void> {
    const probe = async (): Promise<Showing | Pending> => {
      // The Job first, as its failure is final and says more.
      const [showing, whole] = [await this.job.working(bench), await this.offers.whole(bench)];
      return whole instanceof Pending ? whole : showing;
    };
    bench.note((await waitOnApi(bench.task, probe, pollMs)).message);
  }

  async verify(bench: Workbench): Promise<void> {
    const { hasRun, message } = await waitOnApi(bench.task, () => this.job.ended(bench), pollMs);
    const failedPods = await this.job.failedPods(bench);
    this.isUnproven = !hasRun;
    const outcome = hasRun ? 'The Job outlasted the change.' : 'The Job could not run to its end.';
    bench.note(`${outcome} ${message}`, { pods: this.job.users.size, failedPods });
    if (failedPods > 0 && bench.scope === 'control-plane')
      throw checkFailed(`${failedPods} of the Job's pods failed while the control plane was being changed.`);
  }
}

/** A Job on each node. */
class CheckAtRest extends DeviceCheck implements TitledCheck {
  readonly title = `Use one ${deviceResource[this.kind]} on each node that has it`;

  async verify(bench: Workbench): Promise<void> {
    await this.prepare(bench);
    const use = async (node: string, index: number): Promise<Showing> => {
      const job = new DeviceJob(`${this.name}-${index}`, this.kind, this.offers, node);
      await job.make(bench);
      return waitOnApi(bench.task, () => job.ended(bench), pollMs * Math.ceil(this.nodes.length / 4));
    };
    const showings = await Promise.all(this.nodes.map(nameOf).map(use));
    const passed = showings.filter(({ hasRun }) => hasRun);
    const idle = this.nodes.filter((_, index) => !showings[index]?.hasRun).map(nameOf);
    this.isUnproven = passed.length === 0;
    const sentences = [
      passed[0]?.message,
      passed.length > 1 && `It passed on ${passed.length} nodes in all.`,
      idle.length > 0 && `Nothing ran on ${someOf(idle)}.`,
      showings.find(({ hasRun }) => !hasRun)?.message,
    ];
    bench.note(sentences.filter(Boolean).join(' '));
  }
}

/** `discarded` are the nodes that the change will remove or replace. */
export function spanningDeviceChecks(spec: ClusterSpec, discarded: readonly string[]): Check[] {
  return kindsOf(spec).map((kind) => new SpanningCheck(kind, discarded));
}

export function deviceChecksAtRest(spec: ClusterSpec): TitledCheck[] {
  return kindsOf(spec).map((kind) => new CheckAtRest(kind));
}
