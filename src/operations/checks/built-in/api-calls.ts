import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../../base/errors.ts';
import { type Json, valueAt } from '../../../base/json.ts';
import { Pending, waitFor } from '../../../base/wait.ts';
import { ApiError, mergePatch } from '../../../kube/client.ts';
import { isControlPlane, nameOf } from '../../../kube/objects.ts';
import { type Check, checkFailed, type Workbench } from '../workbench.ts';
import { summaryOf } from './tally.ts';

const intervalMs = 100;
const keysPerPage = 100;

/** A ConfigMap, and the keys that the API said it had written there. */
interface Page {
  name: string;
  keys: string[];
}

/** Writes and reads in turn, on the beat whether or not earlier calls have been answered, and never tries again. */
export class ApiCheck implements Check {
  readonly name = 'api';
  private readonly pages: Page[] = [];
  private readonly measures = { requests: 0, failed: 0, longestGapMs: 0, slowestMs: 0 };
  private lastSuccess = performance.now();
  /** Since the last success. */
  private lastError: string | undefined;
  private verdict: string | undefined;

  async watch(bench: Workbench): Promise<void> {
    const calls = new Set<Promise<void>>();
    this.lastSuccess = performance.now();
    for (let beat = performance.now(); !bench.signal.aborted; beat = Math.max(beat + intervalMs, performance.now())) {
      await sleep(Math.max(0, beat - performance.now()));
      const call = this.call(bench).finally(() => calls.delete(call));
      calls.add(call);
    }
    // The last calls count too, but an API that is gone is not waited for.
    if (this.lastError === undefined) await Promise.all(calls);
    this.judge(bench);
  }

  async probe(bench: Workbench): Promise<void> {
    const since = performance.now();
    await waitFor(bench.task, async () => {
      this.judge(bench);
      return this.lastSuccess > since || new Pending(`the API (${this.lastError ?? 'no answer yet'})`);
    });
  }

  async verify(bench: Workbench): Promise<void> {
    const pages = this.pages.map(({ name, keys }) => ({ name, keys: [...keys] }));
    const stored = new Map((await bench.list(bench.pathOf('configmaps'))).map((map) => [nameOf(map), map]));
    const writes = pages.flatMap(({ keys }) => keys).length;
    const lost = pages.flatMap(({ name, keys }) => missingFrom(stored.get(name), keys)).length;
    bench.note(`${summaryOf('calls', this.measures)} All ${writes} acknowledged writes were kept.`, { writes, lost });
    if (lost > 0) throw checkFailed(`${lost} of ${writes} acknowledged writes were lost.`);
  }

  private judge(bench: Workbench): void {
    if (this.lastError !== undefined) this.widenGap();
    bench.note(summaryOf('calls', this.measures), this.measures);
    if (this.verdict) throw checkFailed(this.verdict);
  }

  private widenGap(): void {
    this.measures.longestGapMs = Math.max(this.measures.longestGapMs, Math.round(performance.now() - this.lastSuccess));
  }

  private async call(bench: Workbench): Promise<void> {
    const mustSucceed = bench.phase === 'control-plane' && bench.site.nodes.filter(isControlPlane).length > 1;
    const [number, page, started] = [this.measures.requests++, this.pages.at(-1), performance.now()];
    try {
      await (page && number % 2 === 1 ? this.read(bench, page) : this.write(bench, page, String(number)));
      if (this.lastError !== undefined) this.widenGap();
      [this.lastSuccess, this.lastError] = [performance.now(), undefined];
      this.measures.slowestMs = Math.max(this.measures.slowestMs, Math.round(this.lastSuccess - started));
    } catch (error) {
      this.measures.failed++;
      this.lastError = messageOf(error);
      if (mustSucceed && !isCutByHandover(error, bench))
        this.verdict ??= `A call failed while the control plane was being changed: ${this.lastError}`;
    }
  }

  private async write(bench: Workbench, page: Page | undefined, key: string): Promise<void> {
    const { client } = bench.site;
    const data = { [key]: '' };
    if (page && page.keys.length < keysPerPage) {
      const options = { body: { data }, contentType: mergePatch, ownConnection: true };
      await client.text('PATCH', bench.pathOf(`configmaps/${page.name}`), options);
      page.keys.push(key);
    } else {
      const name = `writes-${key}`;
      await client.text('POST', bench.pathOf('configmaps'), {
        body: { metadata: { name }, data },
        ownConnection: true,
      });
      this.pages.push({ name, keys: [key] });
    }
  }

  private async read(bench: Workbench, { name, keys }: Page): Promise<void> {
    const expected = [...keys];
    const stored = await bench.site.client.json('GET', bench.pathOf(`configmaps/${name}`), { ownConnection: true });
    const lost = missingFrom(stored, expected).length;
    if (lost > 0) this.verdict ??= `A read did not show ${lost} of the writes that had been acknowledged.`;
  }
}

/** A virtual address cannot move without resetting the connections that are open. */
function isCutByHandover(error: unknown, { site }: Workbench): boolean {
  const { virtualAddress } = site.cluster.record.spec.networking.apiServer;
  return virtualAddress !== undefined && error instanceof ApiError && error.errno === 'ECONNRESET';
}

function missingFrom(configMap: Json | undefined, keys: readonly string[]): string[] {
  return keys.filter((key) => valueAt(configMap, 'data', key) === undefined);
}
