// Keeps a lab, and answers lab.ts's requests, a line of JSON each. The end of its input, which comes however the
// test ends, removes the lab.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { tryLock } from '../../../src/base/lock.ts';
import { settingsFrom } from '../../../src/base/settings.ts';
import { parent, removeAbandoned, removeSandbox, taskWith } from '../test-host/sandbox.ts';
import { openMachines } from './machines.ts';

const prefix = 'slipway-lab-';
const settings = settingsFrom();
process.umask(0o022);
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});
await removeAbandoned(prefix, settings);
const folder = join(parent, prefix + randomBytes(4).toString('hex'));
await mkdir(folder);
const lock = await tryLock(folder);

const ended = new AbortController();
const opened = openMachines(folder, process.argv[2], settings, taskWith(ended.signal));
const work = [opened.catch(() => {})];
const requests = createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method, argument } = JSON.parse(line);
  const reply = (answer) => console.log(JSON.stringify({ id, ...answer }));
  const answered = opened.then((machines) => machines[method](argument));
  work.push(
    answered.then(
      (result) => reply({ result }),
      (error) => reply({ error: error.stack }),
    ),
  );
});
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => requests.close());

await once(requests, 'close');
ended.abort();
await Promise.all(work);
await removeSandbox(folder, settings);
await lock.release();
process.exit();
