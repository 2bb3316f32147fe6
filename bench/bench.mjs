// Measures time to serve (against the floor, against kind, after a restore) and an upgrade against kubeadm's.
// docs/performance.md gives the flags and the method.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { availableParallelism } from 'node:os';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { measureEmbedded } from './embedded.mjs';
import { measureRestore } from './restore.mjs';
import { shapes, slipway } from './serve.mjs';
import { measureUpgrades } from './upgrade.mjs';

const { values: options } = parseArgs({
  options: {
    only: { type: 'string' },
    rounds: { type: 'string', default: '5' },
    kubernetes: { type: 'string' },
    'upgrade-rounds': { type: 'string', default: '1' },
    'control-planes': { type: 'string', default: '3' },
    workers: { type: 'string', default: '2' },
    json: { type: 'boolean' },
  },
});
const [rounds, upgradeRounds, controlPlanes, workers] = ['rounds', 'upgrade-rounds', 'control-planes', 'workers'].map(
  (flag) => {
    if (!/^[1-9]\d*$/.test(options[flag])) throw new Error(`--${flag} takes a whole number above 0`);
    return Number(options[flag]);
  },
);
if (![undefined, 'embedded', 'kind', 'restore', 'upgrade'].includes(options.only))
  throw new Error('--only takes embedded, kind, restore or upgrade');
const isWanted = (part) => (options.only ?? part) === part;

/** Gives the exact version. */
async function fetchVersion(version) {
  const flags = ['--provider=embedded', ...(version ? ['--kubernetes', version] : [])];
  return (await slipway({ ...process.env, SLIPWAY_SOURCE: 'packages' }, 'fetch', ...flags)).kubernetes;
}
const kubernetes = await fetchVersion(options.kubernetes);

const samples = {};
function note({ subject, seconds }) {
  for (const [what, value] of Object.entries(seconds)) {
    const name = `${subject}: ${what}`;
    samples[name] = [...(samples[name] ?? []), value];
    console.error(`${name}: ${value.toFixed(2)} s`);
  }
}

const median = (values) => {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[Math.floor((sorted.length - 1) / 2)] + sorted[Math.floor(sorted.length / 2)]) / 2;
};
const round2 = (value) => Number(value.toFixed(2));
const serving = (subject) => median(samples[`${subject}: time to serve`]);
const ratios = {};
let idleMegabytes = {};

if (isWanted('embedded')) {
  idleMegabytes = await measureEmbedded(rounds, kubernetes, note);
  ratios['embedded, one node / floor'] = round2(serving('embedded, one node') / median(samples['floor: ready']));
  ratios['embedded, three nodes / one node'] = round2(serving('embedded, three nodes') / serving('embedded, one node'));
}

if (isWanted('kind')) {
  const cwd = fileURLToPath(new URL('..', import.meta.url));
  const command = ['node', 'bench/versus-kind.mjs', String(rounds), kubernetes];
  const host = spawn('test/support/test-host.sh', command, { cwd, stdio: ['ignore', 'pipe', 'inherit'] });
  createInterface(host.stdout).on('line', (line) => note(JSON.parse(line)));
  if ((await once(host, 'close'))[0] !== 0) throw new Error('the comparison with kind failed');
  for (const shape of Object.keys(shapes)) {
    const [ours, theirs] = ['slipway', 'kind'].map((tool) => serving(`${tool} on Docker, ${shape}`));
    ratios[`slipway / kind, ${shape}`] = round2(ours / theirs);
  }
}

if (isWanted('restore')) {
  await measureRestore(rounds, kubernetes, note);
  for (const shape of Object.keys(shapes))
    ratios[`restored / fresh, ${shape}`] = round2(
      serving(`restored, ${shape}`) / serving(`before a restore, ${shape}`),
    );
}

if (isWanted('upgrade')) {
  const from = await fetchVersion(`1.${kubernetes.split('.')[1] - 1}`);
  const tools = ['slipway', 'kubeadm'];
  await measureUpgrades({ rounds: upgradeRounds, from, to: kubernetes, controlPlanes, workers, tools }, note);
  const [ours, theirs] = tools.map((tool) => median(samples[`${tool}: upgrade`]));
  ratios[`slipway / kubeadm, upgrade of ${controlPlanes} + ${workers} nodes from ${from}`] = round2(ours / theirs);
}

const seconds = Object.fromEntries(
  Object.entries(samples).map(([name, values]) => [
    name,
    {
      rounds: values.length,
      median: round2(median(values)),
      min: round2(Math.min(...values)),
      max: round2(Math.max(...values)),
    },
  ]),
);
const cores = availableParallelism();

if (options.json) {
  console.log(JSON.stringify({ kubernetes, cores, seconds, ratios, idleMegabytes }, null, 2));
} else {
  console.log(`Kubernetes ${kubernetes}, ${cores} cores, in seconds`);
  console.table(seconds);
  for (const [name, ratio] of Object.entries(ratios)) console.log(`${name}: ${ratio}`);
  for (const [shape, megabytes] of Object.entries(idleMegabytes)) console.log(`idle memory, ${shape}: ${megabytes} MB`);
}
