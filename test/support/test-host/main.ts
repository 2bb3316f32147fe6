// The program behind test-host.sh. With `--keep-for PID` in place of a command, it prints how to enter the host, and
// keeps it until that process ends; `--name` then lets a later caller find the same host.
import { randomBytes } from 'node:crypto';
import { mkdir, readFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { exists } from '../../../src/base/files.ts';
import { tryLock } from '../../../src/base/lock.ts';
import { runAttached } from '../../../src/base/process.ts';
import { settingsFrom } from '../../../src/base/settings.ts';
import { enter } from './enter.ts';
import { startMachine } from './machine.ts';
import { parent, removeAbandoned, removeSandbox, taskWith } from './sandbox.ts';

const prefix = 'slipway-test-host-';
const options = {
  'no-docker': { type: 'boolean' },
  user: { type: 'string' },
  share: { type: 'string', multiple: true, default: [] },
  env: { type: 'string', multiple: true, default: [] },
  debs: { type: 'string', default: process.env.TEST_HOST_DEBS ?? '' },
  'keep-for': { type: 'string' },
  name: { type: 'string', default: randomBytes(4).toString('hex') },
};
const [checkout, ...args] = process.argv.slice(2);
const commandAt =
  parseArgs({ args, options, strict: false, tokens: true }).tokens.find(({ kind }) => kind === 'positional')?.index ??
  args.length;
const { values } = parseArgs({ args: args.slice(0, commandAt), options });
const command = args.slice(commandAt);
const owner = values['keep-for'];
if (!owner && command.length === 0) throw new Error('Name a command. The top of test-host.sh lists the options.');

const settings = settingsFrom();
const interrupted = new AbortController();
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => interrupted.abort());

async function keep(host) {
  console.log(JSON.stringify(host));
  while (!interrupted.signal.aborted && (await exists(`/proc/${owner}`))) await sleep(200);
}

function runCommand(host) {
  const given = values.env.map((setting) => setting.split(/=(.*)/s, 2));
  const env = { TERM: process.env.TERM, NO_COLOR: process.env.NO_COLOR, ...Object.fromEntries(given) };
  return runAttached(enter(host, command, { env, cwd: process.cwd(), user: values.user }));
}

await removeAbandoned(prefix, settings);
const folder = join(parent, prefix + values.name);
await mkdir(folder, { recursive: true });
const lock = await tryLock(folder);
if (lock) {
  try {
    const shares = [...values.share, ...(owner ? [] : ['.'])].map((path) => resolve(path));
    const wanted = { checkout, shares, debs: values.debs, docker: !values['no-docker'] };
    const host = await startMachine(folder, wanted, settings, taskWith(interrupted.signal));
    process.exitCode = owner ? await keep(host) : await runCommand(host);
  } finally {
    await removeSandbox(folder, settings);
    await lock.release();
  }
} else console.log(await readFile(join(folder, 'host.json'), 'utf8'));
