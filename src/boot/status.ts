import { dirname } from 'node:path';
import type { Task } from '../base/events.ts';
import { type BootstrapStatus, bootstrapConfigMap, bootstrapPath } from '../kube/bootstrap.ts';
import { type KubeClient, mergePatch, unlessStatus } from '../kube/client.ts';
import { waitOnApi } from '../kube/waits.ts';

/** Keeps the ConfigMap that `wait-for` reads. It merges, so what `destroy bootstrap` has written stays. */
export class StatusBoard {
  /** What this task says it waits for goes to the ConfigMap too, if the API takes it. */
  readonly task: Task;
  private writing: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly client: KubeClient,
    private readonly plainTask: Task,
  ) {
    this.task = { ...plainTask, progress: (message) => this.tell(message) };
  }

  async set(changes: Partial<BootstrapStatus>): Promise<void> {
    await this.writing;
    await waitOnApi(this.plainTask, () => this.write(changes));
  }

  private tell(message: string): void {
    this.plainTask.progress(message);
    this.writing = this.writing.then(() => this.write({ message })).catch(() => {});
  }

  private async write(data: Partial<BootstrapStatus>): Promise<unknown> {
    const patch = { body: { data }, contentType: mergePatch };
    const whole = { metadata: { name: bootstrapConfigMap }, data: { status: 'progressing', ...data } };
    return (
      (await unlessStatus([404], this.client.text('PATCH', bootstrapPath, patch))) ??
      this.client.text('POST', dirname(bootstrapPath), { body: whole })
    );
  }
}
