import { messageOf, SlipwayError } from '../../base/errors.ts';
import { quietTask, type SlipwayEvent } from '../../base/events.ts';
import { writeAtomically } from '../../base/files.ts';
import { runInline } from '../../providers/inline.ts';
import { type CreateRequest, create } from '../create/create.ts';
import { machinesOf } from '../machines.ts';
import { runContextOf } from '../options.ts';
import type { StoredCluster } from '../stored-cluster.ts';
import { chromeTrace } from './chrome.ts';
import type { Mark } from './mark.ts';
import { nodeMarks } from './node-marks.ts';
import { stepMarks } from './step-marks.ts';

/** Creates a cluster and, however that ends, writes its timeline. The machines are asked only afterwards. */
export async function createWithTrace(request: CreateRequest, file: string): ReturnType<typeof create> {
  const origin = performance.timeOrigin;
  const write = (marks: Mark[]): Promise<void> =>
    writeAtomically(file, JSON.stringify(chromeTrace(marks, origin)), 0o644).catch((cause: unknown) => {
      const message = `The trace cannot be written to ${file}: ${messageOf(cause)}`;
      throw new SlipwayError('write-failed', message, { kind: 'usage', cause });
    });
  await write([]);

  const events: SlipwayEvent[] = [];
  const onEvent = (event: SlipwayEvent): void => {
    events.push(event);
    request.onEvent?.(event);
  };
  const { emit } = runContextOf(request);
  const warn = (error: unknown): Mark[] => {
    emit({ type: 'warning', code: 'trace-incomplete', message: `The trace is not whole. ${messageOf(error)}` });
    return [];
  };
  let cluster: StoredCluster | undefined;
  const onBegun = (begun: StoredCluster): void => {
    cluster = begun;
  };
  try {
    return await create({ ...request, onEvent, onBegun });
  } finally {
    const ofNodes = cluster && !request.signal?.aborted ? await askMachines(cluster, origin, warn).catch(warn) : [];
    await write([...stepMarks(events, origin), ...ofNodes]).catch(warn);
  }
}

async function askMachines(cluster: StoredCluster, origin: number, warn: (error: unknown) => Mark[]): Promise<Mark[]> {
  const task = quietTask(AbortSignal.timeout(60_000));
  const marks = (await machinesOf(cluster, task)).map(async ({ name, open }) => {
    const machine = await open();
    const asked = Date.now();
    const args = [String(Math.ceil((asked - origin) / 1000) + 60)];
    const output = await runInline(machine, { script: 'timeline.sh', args, purpose: `read the logs of ${name}` }, task);
    return nodeMarks(name, output, asked, Date.now()).filter(({ start }) => start >= origin);
  });
  return (await Promise.all(marks.map((some) => some.catch(warn)))).flat();
}
