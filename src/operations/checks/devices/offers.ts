import type { Json } from '../../../base/json.ts';
import { Pending, waitFor } from '../../../base/wait.ts';
import { someOf } from '../../../base/words.ts';
import { amountAt, offeredBy } from '../../../devices/requests.ts';
import { labelOf, nameOf, uidOf } from '../../../kube/objects.ts';
import { type DeviceKind, deviceLabel, deviceResource, simulatedLabel } from '../../../spec/devices.ts';
import { checkFailed, type Workbench } from '../workbench.ts';

/** A plugin that has just started is heard of with the kubelet's next report, within 10 s. */
const patienceMs = 15_000;

/** Sees that nodes offer their devices, which a pod that already has one would not notice. */
export class Offers {
  /** How many each node had at first, by its UID. */
  private readonly atFirst = new Map<string, number>();
  private readonly excused = new Set<string>();
  private readonly resource: string;

  constructor(
    private readonly kind: DeviceKind,
    /** A change that discards a node may be the cure for what it lacks. */
    private readonly discarded: readonly string[],
  ) {
    this.resource = deviceResource[kind];
  }

  /** Gives the nodes that are held to their offers from now on. */
  async survey(bench: Workbench): Promise<Json[]> {
    for (const node of await this.nodes(bench)) {
      const hasNoPlugin = labelOf(node, deviceLabel[this.kind]) === 'none' && this.wantedOf(node) === 0;
      if (hasNoPlugin || (this.discarded.includes(nameOf(node)) && this.lackOf(node))) this.excused.add(uidOf(node));
      else this.atFirst.set(uidOf(node), this.wantedOf(node));
    }
    return this.nodes(bench);
  }

  /** Those with the device that take pods, or did at first. */
  async nodes(bench: Workbench): Promise<Json[]> {
    const labelled = await bench.list(`/api/v1/nodes?labelSelector=${encodeURIComponent(deviceLabel[this.kind])}`);
    return labelled.filter((node) => {
      const uid = uidOf(node);
      return this.atFirst.has(uid) || (bench.site.placement.takesPods(node) && !this.excused.has(uid));
    });
  }

  /** For a wait's probe. */
  async whole(bench: Workbench): Promise<true | Pending> {
    const lacks = await this.lacks(bench);
    return !lacks || new Pending(`every ${this.resource} to be offered (${lacks})`);
  }

  /** For a cluster at rest, which is given little time. */
  async requireWhole(bench: Workbench): Promise<void> {
    const deadline = performance.now() + patienceMs;
    const probe = async (): Promise<true | Pending> => {
      if (performance.now() < deadline) return this.whole(bench);
      const lacks = await this.lacks(bench);
      if (lacks) throw checkFailed(`Not every ${this.resource} is there: ${lacks}.`);
      return true;
    };
    await waitFor(bench.task, probe, 500);
  }

  private async lacks(bench: Workbench): Promise<string> {
    return someOf((await this.nodes(bench)).flatMap((node) => this.lackOf(node) ?? []));
  }

  private lackOf(node: Json): string | undefined {
    const [offered, wanted] = [offeredBy(node, this.resource), this.wantedOf(node)];
    if (offered >= Math.max(wanted, 1)) return undefined;
    return `${nameOf(node)} offers ${wanted > 0 ? `${offered} of ${wanted}` : 'none'}`;
  }

  /** An unhealthy device counts in a node's capacity, and one that its plugin has forgotten does not. */
  private wantedOf(node: Json): number {
    const known = Math.max(amountAt(node, 'status', 'capacity', this.resource), this.atFirst.get(uidOf(node)) ?? 0);
    return Number(labelOf(node, simulatedLabel) ?? known);
  }
}
