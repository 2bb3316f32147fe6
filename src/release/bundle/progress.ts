import type { Task } from '../../base/events.ts';

const reportEveryBytes = 100_000_000;

/** Passes the chunks on, saying how many have gone by, until the task is stopped. */
export async function* reporting(chunks: AsyncIterable<Buffer>, verb: string, task: Task): AsyncIterable<Buffer> {
  let bytes = 0;
  for await (const chunk of chunks) {
    task.signal.throwIfAborted();
    bytes += chunk.length;
    if (bytes % reportEveryBytes < chunk.length) task.progress(`${verb} ${Math.floor(bytes / 1e6)} MB`);
    yield chunk;
  }
}
