import type { Assets } from '../../assets/graph.ts';
import { type PlacedNode, topologyOf } from '../../assets/topology.ts';
import type { FailureKind } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import type { Machine } from '../../providers/provider.ts';
import type { ClusterSpec } from '../../spec/spec.ts';
import type { Change } from '../change/change.ts';
import { isSameChange, merged, type PlannedChange } from '../change/planned.ts';
import { controlPlaneVersion, kubeletVersion } from '../change/versions.ts';
import { runStep, Steps } from '../steps.ts';
import type { DisruptionOptions } from './api.ts';

/** What all who carry out a plan share. */
export class Work {
  constructor(
    readonly change: Change,
    readonly options: DisruptionOptions,
    /** Nodes get their labels and taints from this, while the record's spec may still have nodes that leave. */
    readonly goal: ClusterSpec = change.cluster.record.spec,
  ) {}

  node(name: string): PlacedNode {
    const node = topologyOf(this.change.cluster.record.spec).nodes.find((one) => one.name === name);
    if (!node) throw new RangeError(`the spec has no node ${name}`);
    return node;
  }

  machine(name: string, task: Task): Promise<Machine> {
    return this.change.cluster.provider.machine(name, task.signal);
  }

  step<T>(id: string, title: string, run: (task: Task) => Promise<T>, failure: FailureKind = 'install'): Promise<T> {
    return runStep(this.change.context, { id, title, failure, run });
  }

  /** A step for each node, at once where their kubelets are of one version, whose assets they get. */
  async stepsFor(
    names: string[],
    { id, title }: { id: string; title: (name: string) => string },
    run: (node: PlacedNode, assets: Assets, task: Task) => Promise<void>,
  ): Promise<void> {
    const versionOf = (name: string): string => kubeletVersion(this.change.cluster.record, name);
    for (const version of new Set(names.map(versionOf))) {
      await this.change.withAssets(version, (assets) => {
        const steps = new Steps();
        for (const name of names.filter((one) => versionOf(one) === version)) {
          const perform = (task: Task): Promise<void> => run(this.node(name), assets, task);
          steps.add({ id: `${id}/${name}`, title: title(name), failure: 'install', run: perform });
        }
        return steps.run(this.change.context);
      });
    }
  }

  withKubeletAssets<T>(name: string, work: (assets: Assets) => Promise<T>): Promise<T> {
    return this.change.withAssets(kubeletVersion(this.change.cluster.record, name), work);
  }

  withControlPlaneAssets<T>(name: string, work: (assets: Assets) => Promise<T>): Promise<T> {
    return this.change.withAssets(controlPlaneVersion(this.change.cluster.record, name), work);
  }

  /** Changes what the record owes, in one write. */
  async account({ done = [], owed = [] }: { done?: PlannedChange[]; owed?: PlannedChange[] }): Promise<void> {
    const { cluster } = this.change;
    const left = (cluster.record.owed ?? []).filter((one) => !done.some((other) => isSameChange(one, other)));
    const all = merged([...left, ...owed]);
    await cluster.update({ owed: all.length > 0 ? all : undefined });
  }
}
