import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { run } from './user.ts';

function orEmpty(read) {
  try {
    return read();
  } catch {
    return '';
  }
}

const pids = () => readdirSync('/proc').filter((name) => /^\d+$/.test(name));
const readProc = (pid, file) => orEmpty(() => readFileSync(`/proc/${pid}/${file}`, 'utf8'));

/** The host's view of a cluster's processes, or of those in one of its cgroups. */
export function processesOf(cluster, group = '') {
  return pids()
    .filter((pid) => readProc(pid, 'cgroup').includes(`/slipway-${cluster.id}/${group}`))
    .map((pid) => ({ pid: Number(pid), name: readProc(pid, 'comm').trim(), status: readProc(pid, 'status') }))
    .filter(({ status }) => !/^State:\s+Z/m.test(status));
}

/** Ends a machine as a power cut would: its first process takes the rest with it. */
export function killMachine(cluster, name) {
  const init = processesOf(cluster, `${name}/init.scope`).find((process) => process.name === 'systemd');
  process.kill(init.pid, 'SIGKILL');
}

export function sandboxPid(cluster) {
  return processesOf(cluster, 'sandbox.init')[0].pid;
}

export function namespacesOf(processes) {
  const kinds = ['mnt', 'net', 'pid', 'user', 'ipc', 'uts', 'cgroup'];
  const links = processes.flatMap(({ pid }) =>
    kinds.map((kind) => orEmpty(() => readlinkSync(`/proc/${pid}/ns/${kind}`))),
  );
  return new Set(links.filter(Boolean));
}

export const allNamespaces = () => namespacesOf(pids().map((pid) => ({ pid })));

export const cgroupsOf = async (cluster) =>
  (await run(['find', '/sys/fs/cgroup', '-maxdepth', '2', '-name', `slipway-${cluster.id}`]))
    .split('\n')
    .filter(Boolean);

/** Values that the kernel itself moves, though root may write them. */
const counters = /ns_last_pid|perf_event_max_sample_rate|tainted/;

/** All that a cluster could change on the host and must not. */
export async function hostSettings() {
  const writable = await run(['find', '/proc/sys', '-type', 'f', '-perm', '-u=rw', '!', '-name', 'stat_refresh']);
  const paths = writable.split('\n').filter((path) => path && !counters.test(path));
  return {
    sysctls: Object.fromEntries(paths.map((path) => [path, orEmpty(() => readFileSync(path, 'utf8'))])),
    mounts: readFileSync('/proc/self/mountinfo', 'utf8'),
    routes: readFileSync('/proc/net/route', 'utf8'),
    links: readdirSync('/sys/class/net'),
  };
}
