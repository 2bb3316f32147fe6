import { execFile } from 'node:child_process';
import { existsSync, linkSync } from 'node:fs';
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

export const run = promisify(execFile);
/** How many workers each has. */
export const shapes = { 'one node': 0, 'three nodes': 2 };
const launcher = fileURLToPath(new URL('../slipway', import.meta.url));
const workload = fileURLToPath(new URL('serve.yaml', import.meta.url));

export async function slipway(env, ...args) {
  return JSON.parse((await run(launcher, [...args, '-o', 'json'], { env })).stdout);
}

/** Runs a command on a node, and gives its output as bytes. */
export async function onNode(env, { name }, node, command, input) {
  const options = { env, encoding: 'buffer', maxBuffer: 2 ** 26 };
  const running = run(launcher, ['shell', `--name=${name}`, node, '--', ...command], options);
  running.child.stdin.on('error', () => {}).end(input);
  return (await running).stdout;
}

export function kubectlOf(env, cluster) {
  // A link of its own, as an upgrade may remove the cluster's copy.
  const program = join(env.SLIPWAY_HOME, `kubectl-${cluster.kubernetes}`);
  if (!existsSync(program)) linkSync(programsOf(cluster).kubectl, program);
  return async (...args) => (await run(program, args, { env, maxBuffer: 2 ** 26 })).stdout;
}

export function programsOf({ dir, kubernetes }, base = join(dir, 'provider')) {
  const bin = join(base, 'kubernetes', kubernetes, 'bin');
  return { image: join(base, 'image'), apiServer: join(bin, 'kube-apiserver'), kubectl: join(bin, 'kubectl') };
}

/**
 * From starting `create`, which gives the path of a kubectl, to the time stamp of the log line in which a new pod
 * prints another's page.
 */
export async function measureServe(env, create) {
  const started = Date.now();
  const program = await create();
  const created = Date.now();
  const kubectl = (...args) => run(program, args, { env });
  // kind can return before there is a default service account, and no pod is admitted without one.
  const submit = (verb) =>
    kubectl(verb, '--validate=false', '-f', workload).catch(async (error) => {
      if (!/service ?account/.test(error.stderr) || Date.now() - created > 60_000) throw error;
      await sleep(200);
      return submit('apply');
    });
  await submit('create');
  await kubectl('wait', 'pod/client', '--for=jsonpath={.status.phase}=Succeeded', '--timeout=120s');
  const [stamp, page] = (await kubectl('logs', 'client', '--timestamps')).stdout.trim().split(' ');
  if (page !== 'served') throw new Error(`the client printed "${page}"`);
  return { 'create returns': (created - started) / 1000, 'time to serve': (Date.parse(stamp) - started) / 1000 };
}

/** Megabytes of proportional set size, which counts a shared page once, over all of a resting cluster's processes. */
export async function measureIdleMemory({ dir }) {
  await sleep(20_000);
  const { id } = JSON.parse(await readFile(join(dir, 'cluster.json'), 'utf8'));
  const read = (path) => readFile(path, 'utf8').catch(() => '');
  let kilobytes = 0;
  for (const pid of (await readdir('/proc')).filter((name) => /^\d+$/.test(name))) {
    if (!(await read(`/proc/${pid}/cgroup`)).includes(`/slipway-${id}/`)) continue;
    kilobytes += Number(/^Pss:\s+(\d+)/m.exec(await read(`/proc/${pid}/smaps_rollup`))?.[1] ?? 0);
  }
  return kilobytes / 1024;
}
