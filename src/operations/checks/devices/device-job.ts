import { proofWords } from '../../../agent/contract.ts';
import { type Json, numberAt } from '../../../base/json.ts';
import { Pending } from '../../../base/wait.ts';
import { someOf } from '../../../base/words.ts';
import { useOf } from '../../../devices/requests.ts';
import { conditionOf, fullNameOf, isReady, nameOf, textAt, uidOf } from '../../../kube/objects.ts';
import { type DeviceKind, deviceResource } from '../../../spec/devices.ts';
import { asCheck, PhasedJob } from '../phased-job.ts';
import { awaited, checkFailed, placeOf, type Workbench } from '../workbench.ts';
import { proofJob } from './objects.ts';
import type { Offers } from './offers.ts';

/** What a Job has shown, or why it could show nothing. */
export interface Showing {
  hasRun: boolean;
  message: string;
}

/** A Job that asks for one device, on `node` or on any. Its methods are for a wait's probe. */
export class DeviceJob {
  private readonly job: PhasedJob;
  /** The UIDs of the pods that were seen to use a device. */
  readonly users = new Set<string>();

  constructor(
    name: string,
    private readonly kind: DeviceKind,
    private readonly offers: Offers,
    private readonly node?: string,
  ) {
    this.job = new PhasedJob(name);
  }

  async make(bench: Workbench): Promise<void> {
    await bench.apply(asCheck(proofJob(bench, this.job.name, this.kind, this.node), bench));
  }

  async working(bench: Workbench): Promise<Showing | Pending> {
    if (await this.job.hasSucceeded(bench)) throw checkFailed('The Job ended before the change was over.');
    const [pod] = await this.job.tell(bench, bench.phase);
    if (!pod || !isReady(pod)) return this.whyIdle(bench, pod);
    const line = await bench.lastLine(pod);
    if (line instanceof Pending) return line;
    if (!line.startsWith(proofWords.working)) return new Pending(`the pod ${placeOf(pod)} (${line})`);
    return this.shownBy(pod, line);
  }

  async ended(bench: Workbench): Promise<Showing | Pending> {
    if (!(await this.job.hasSucceeded(bench))) return this.whyIdle(bench, (await this.job.tell(bench, 'done'))[0]);
    const pod = (await bench.pods(this.job.name)).find((one) => textAt(one, 'status', 'phase') === 'Succeeded');
    if (!pod) throw checkFailed("The Job's pod is gone, and its log with it.");
    const line = await bench.lastLine(pod);
    if (line instanceof Pending) return line;
    if (line.startsWith(proofWords.passed)) return this.shownBy(pod, line);
    throw checkFailed(`The pod ${placeOf(pod)} ended without ${proofWords.passed}: ${line}`);
  }

  /** Evicted ones are not among them. */
  async failedPods(bench: Workbench): Promise<number> {
    return numberAt(await this.job.read(bench), 'status', 'failed');
  }

  private shownBy(pod: Json, line: string): Showing {
    this.users.add(uidOf(pod));
    return { hasRun: true, message: `On ${textAt(pod, 'spec', 'nodeName')}, ${line}` };
  }

  /** There is nothing to wait for if others have all the devices. */
  private async whyIdle(bench: Workbench, pod: Json | undefined): Promise<Showing | Pending> {
    if (!pod) return new Pending("the Job's pod");
    if (textAt(conditionOf(pod, 'PodScheduled'), 'reason') !== 'Unschedulable') return awaited(pod);
    const resource = deviceResource[this.kind];
    const nodes = (await this.offers.nodes(bench)).filter((node) => nameOf(node) === (this.node ?? nameOf(node)));
    if (nodes.length === 0) return { hasRun: false, message: `No node has ${resource} any more.` };
    const holders: Json[] = [];
    for (const node of nodes) {
      const there = await bench.list(
        `/api/v1/pods?fieldSelector=${encodeURIComponent(`spec.nodeName=${nameOf(node)}`)}`,
      );
      const use = useOf(
        node,
        resource,
        there.filter((one) => textAt(one, 'metadata', 'namespace') !== bench.namespace),
      );
      if (!use.isFull || use.holders.length === 0) return awaited(pod);
      holders.push(...use.holders);
    }
    return { hasRun: false, message: `Every ${resource} is in use, by ${someOf(holders.map(fullNameOf))}.` };
  }
}
