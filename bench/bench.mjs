// Measures time to serve against the floor. docs/performance.md gives the method.
// Usage: npm run bench -- [--rounds 5] [--kubernetes V] [--json]
import { execFileSync } from 'node:child_process';
import { mkdtemp, rm } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { measureFloor } from './floor.mjs';
import { measureIdleMemory, measureServe, programsOf, slipway } from './serve.mjs';

const { values: options } = parseArgs({
  options: { rounds: { type: 'string', default: '5' }, kubernetes: { type: 'string' }, json: { type: 'boolean' } },
});
const rounds = Number(options.rounds);
if (!Number.isInteger(rounds) || rounds < 1) throw new Error('--rounds takes a whole number above 0');
const version = options.kubernetes ? ['--kubernetes', options.kubernetes] : [];
const shapes = { 'one node': version, 'three nodes': [...version, '--workers', '2'] };

const { kubernetes } = await slipway(process.env, 'fetch', ...version);
const scratch = await mkdtemp('/var/tmp/slipway-bench-');
const env = { ...process.env, SLIPWAY_HOME: scratch, KUBECONFIG: join(scratch, 'kubeconfig'), SLIPWAY_OFFLINE: '1' };
const seconds = {};
const idleMegabytes = {};
const note = (name, value) => {
  seconds[name] = [...(seconds[name] ?? []), value];
  console.error(`${name}: ${value.toFixed(2)} s`);
};

async function withCluster(flags, use) {
  try {
    return await use(await measureServe(env, 'bench', flags));
  } finally {
    await slipway(env, 'delete', 'cluster', '--name', 'bench');
  }
}

try {
  // A round that does not count warms the page cache, and leaves programs and keys for the floor.
  const floor = await withCluster(version, ({ cluster }) => {
    const kept = ['assets', 'provider/image', 'provider/kubernetes'].map((path) => join(cluster.dir, path));
    execFileSync('cp', ['-al', ...kept, scratch]);
    return {
      programs: programsOf(cluster, scratch),
      assets: join(scratch, 'assets'),
      node: 'bench-control-plane',
      scratch,
    };
  });
  for (let round = 1; round <= rounds; round++) {
    note('floor', await measureFloor(floor));
    for (const [shape, flags] of Object.entries(shapes)) {
      await withCluster(flags, async ({ cluster, create, serve }) => {
        note(`${shape}, create returns`, create);
        note(`${shape}, time to serve`, serve);
        if (round === rounds) idleMegabytes[shape] = Math.round(await measureIdleMemory(cluster));
      });
    }
  }
} finally {
  await rm(scratch, { recursive: true, force: true });
}

const median = (values) => {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[Math.floor((sorted.length - 1) / 2)] + sorted[Math.floor(sorted.length / 2)]) / 2;
};
const round2 = (value) => Number(value.toFixed(2));
const summary = Object.fromEntries(
  Object.entries(seconds).map(([name, values]) => [
    name,
    { median: round2(median(values)), min: round2(Math.min(...values)), max: round2(Math.max(...values)) },
  ]),
);
const [floor, one, three] = ['floor', 'one node, time to serve', 'three nodes, time to serve'].map((name) =>
  median(seconds[name]),
);
const ratios = { 'one node / floor': round2(one / floor), 'three nodes / one node': round2(three / one) };
const cores = availableParallelism();

if (options.json) {
  console.log(JSON.stringify({ kubernetes, cores, rounds, seconds: summary, ratios, idleMegabytes }, null, 2));
} else {
  console.log(`Kubernetes ${kubernetes}, ${cores} cores, ${rounds} rounds, in seconds`);
  console.table(summary);
  for (const [name, ratio] of Object.entries(ratios)) console.log(`${name}: ${ratio}`);
  for (const [shape, megabytes] of Object.entries(idleMegabytes)) console.log(`idle memory, ${shape}: ${megabytes} MB`);
}
