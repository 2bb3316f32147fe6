import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { messageOf } from '../../base/errors.ts';
import type { Emit, Task } from '../../base/events.ts';
import { redact } from '../../base/redactor.ts';
import { unlessStatus } from '../../kube/client.ts';
import { waitForNamespace, waitOnApi } from '../../kube/waits.ts';
import { type RunContext, runStep } from '../steps.ts';
import type { WorkloadResult } from './api.ts';
import { removeNamespace } from './namespaces.ts';
import { type Check, type Site, Workbench } from './workbench.ts';

type Part = (bench: Workbench) => Promise<void> | undefined;

/** One check, its namespace, and how it has fared. Its first failure stands. */
export class CheckRun {
  readonly namespace: string;
  private outcome: WorkloadResult['outcome'] = 'unfinished';
  private message = 'It was not verified.';
  private measures: Record<string, number> = {};
  private hasNamespace = false;
  private readonly started = performance.now();
  private ended: number | undefined;

  constructor(
    readonly check: Check,
    private readonly site: Site,
  ) {
    this.namespace = `slipway-check-${check.name}-${randomBytes(3).toString('hex')}`;
  }

  get isOpen(): boolean {
    return this.outcome === 'unfinished';
  }

  get result(): WorkloadResult {
    const { outcome, measures } = this;
    const message = redact(this.message).replace(/\s*\n\s*/g, ' ');
    const durationMs = Math.round((this.ended ?? performance.now()) - this.started);
    return { name: this.check.name, outcome, message, measures, durationMs };
  }

  conclude(outcome: 'passed' | 'failed' | 'skipped', message = this.message): void {
    if (!this.isOpen) return;
    [this.outcome, this.message, this.ended] = [outcome, message, performance.now()];
  }

  async verify(bench: Workbench): Promise<void> {
    await this.check.verify?.(bench);
    this.conclude(this.check.isUnproven ? 'skipped' : 'passed');
  }

  /** Does a part of the check as a step. */
  perform(context: RunContext, title: string, work: Part): Promise<void> {
    const run = async (task: Task): Promise<void> => {
      // A user's check need not heed its signal.
      await Promise.race([work(this.benchFor(task)), once(task.signal, 'abort')]);
      task.signal.throwIfAborted();
    };
    return runStep(context, { id: `check/${this.check.name}`, title, failure: 'unstable', run });
  }

  /** Like `perform`, but a failure becomes the check's and is not thrown. An interrupt is no failure. */
  async attempt(context: RunContext, title: string, work: Part): Promise<void> {
    await this.perform(context, title, work).catch((error: unknown) => {
      if (!context.signal?.aborted) this.conclude('failed', messageOf(error));
    });
  }

  benchFor(task: Task): Workbench {
    return new Workbench(this.site, this.namespace, task, (message, measures = {}) => {
      if (this.isOpen) this.message = String(message);
      this.measures = { ...this.measures, ...measures };
    });
  }

  async makeNamespace(marks: Record<string, string>, task: Task): Promise<void> {
    const labels = { ...this.check.namespaceLabels, ...marks };
    const options = { body: { metadata: { name: this.namespace, labels } }, signal: task.signal };
    this.hasNamespace = true;
    await waitOnApi(task, () => unlessStatus([409], this.site.client.text('POST', '/api/v1/namespaces', options)));
    await waitForNamespace(this.site.client, this.namespace, task, { mountsToken: !this.site.foreign });
    this.message = 'It was set up.';
  }

  async removeNamespace(emit: Emit): Promise<void> {
    if (this.hasNamespace) await removeNamespace(this.site.client, this.namespace, emit);
  }
}
