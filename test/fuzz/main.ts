// npm run fuzz -- [TARGET]... [--seconds N] [--seed S] [--only NUMBER] [--samples FOLDER]...
// The seconds are of processor time, so a busy machine does no less.
// Each target runs in a child with a small heap, so that a hang or a lack of memory is a finding like any other.
import { fork } from 'node:child_process';
import { cpSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { parseArgs } from 'node:util';
import { fuzzer, targets } from './fuzz.ts';

const hangMs = 120_000;
/** Processor time, so that a busy machine makes no findings. */
const slowMs = 5000;

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    seconds: { type: 'string', default: '60' },
    seed: { type: 'string', default: '1' },
    only: { type: 'string' },
    samples: { type: 'string', multiple: true, default: [] },
  },
});

if (process.send) process.once('message', work);
else for (const name of positionals.length > 0 ? positionals : Object.keys(targets)) await supervise(name);

async function work({ name, sandbox, first, leftMs }) {
  const attempt = await fuzzer(name, { seed: flags.seed, sandbox, samples: flags.samples });
  for (let number = first; number === first || leftMs > 0; number++) {
    const started = process.cpuUsage();
    const { outcome, fault, file } = await attempt(number);
    const { user, system } = process.cpuUsage(started);
    const busyMs = (user + system) / 1000;
    leftMs -= busyMs;
    const slowness = busyMs > slowMs ? `It took over ${slowMs} ms.` : undefined;
    const copy = `${sandbox}-${number}-${basename(file)}`;
    if (fault || slowness) cpSync(file, copy);
    await new Promise((sent) => process.send({ outcome, fault: fault ?? slowness, copy, busyMs }, sent));
  }
  process.disconnect();
}

async function supervise(name) {
  if (!(name in targets)) throw new Error(`The targets are ${Object.keys(targets).join(', ')}.`);
  const sandbox = mkdtempSync(join(tmpdir(), `slipway-fuzz-${name}-`));
  const allowedMs = flags.only ? 0 : Number(flags.seconds) * 1000;
  const [outcomes, findings] = [new Map(), new Set()];
  const first = Number(flags.only ?? 0);
  let [next, totalMs] = [first, 0];
  const note = ({ outcome, fault, copy, busyMs = 0 }) => {
    totalMs += busyMs;
    outcomes.set(outcome, (outcomes.get(outcome) ?? 0) + 1);
    // Faults from one place are one finding.
    const frames = fault?.match(/^ +at .*/gm);
    const place = frames?.slice(0, 3).join() ?? next;
    if (fault && !findings.has(place)) {
      findings.add(place);
      console.log(`${name} --seed ${flags.seed} --only ${next}: ${copy}\n${fault.slice(0, 1200)}\n`);
    } else if (fault) rmSync(copy, { force: true });
    next++;
  };
  do {
    const child = fork(process.argv[1], process.argv.slice(2), { execArgv: ['--max-old-space-size=512'] });
    const watchdog = setTimeout(() => child.kill('SIGKILL'), hangMs);
    child.on('message', (result) => watchdog.refresh() && note(result));
    child.send({ name, sandbox, first: next, leftMs: allowedMs - totalMs });
    const [code, signal] = await new Promise((ended) => child.on('close', (...how) => ended(how)));
    clearTimeout(watchdog);
    if (code === 0) break;
    const copy = `${sandbox}-${next}`;
    cpSync(join(sandbox, 'input'), copy, { recursive: true });
    const fault = signal === 'SIGKILL' ? 'It hung.' : `It died: ${signal ?? code}.`;
    // Its time is not known, and a child that always dies must not be started for ever.
    note({ outcome: 'fault', fault, copy, busyMs: slowMs });
  } while (totalMs < allowedMs);
  rmSync(sandbox, { recursive: true });
  const commonest = [...outcomes].sort((a, b) => b[1] - a[1]).slice(0, 8);
  const tried = `${next - first} inputs in ${Math.round(totalMs / 1000)} s of processor time`;
  console.log(`${name}: ${tried}, ${findings.size} findings, ${outcomes.size} outcomes`);
  console.log(`  ${commonest.map((entry) => entry.join(' ')).join(', ')}`);
  if (findings.size > 0) process.exitCode = 1;
}
