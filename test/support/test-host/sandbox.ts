// What a test host and a lab share: an embedded provider's sandbox, in a folder that its keeper holds locked.
import { mkdir, readdir, readFile, realpath, rm } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { exists } from '../../../src/base/files.ts';
import { tryLock } from '../../../src/base/lock.ts';
import { run } from '../../../src/base/process.ts';
import { findProgram } from '../../../src/base/programs.ts';
import { resourcePath } from '../../../src/base/resources.ts';
import { Cgroups } from '../../../src/providers/embedded/cgroups.ts';
import { EmbeddedProvider } from '../../../src/providers/embedded/embedded.ts';
import { hostImage } from './image.ts';

/** Not /tmp, which may be held in memory. */
export const parent = '/var/tmp';

/** Set aside for documentation, so these are none of the ranges that engines and clusters choose from. */
export const network = {
  subnet: '192.0.2.0/24',
  gateway: '192.0.2.1',
  ipv6: { subnet: '2001:db8::/64', gateway: '2001:db8::1' },
  internalRanges: [],
  ports: [],
};

const idOf = (folder) => basename(folder).replace(/^slipway-/, '');

/** Being offline is what leaves the machine's network without an uplink. */
const providerIn = (folder, settings) =>
  new EmbeddedProvider(idOf(folder), join(folder, 'provider'), { ...settings, offline: true });

export const groupOf = (folder) => `slipway-${idOf(folder)}`;

export const taskWith = (signal) => ({ signal, emit() {}, progress() {}, debug() {} });

export async function startSandbox(folder, settings, task) {
  const provider = providerIn(folder, settings);
  await provider.checkHost();
  const [shared, nothing] = [join(folder, 'shared'), join(folder, 'nothing')];
  for (const path of [shared, nothing]) await mkdir(path, { recursive: true });
  const nodeImage = await hostImage(settings, task);
  await provider.ensurePrograms({ version: 'none', nodeImage, kubernetes: { root: nothing } }, task);
  await provider.ensureNetwork(network, task);
  return { provider, shared };
}

export async function removeSandbox(folder, settings) {
  const task = taskWith(AbortSignal.timeout(120_000));
  await rm(join(folder, 'host.json'), { force: true });
  await providerIn(folder, settings).destroy(task);
  await run(['rm', '-rf', '--one-file-system', '--', folder], { task });
}

/** One whose keeper was killed outright has a provider's folder, and nobody holds its lock. */
export async function removeAbandoned(prefix, settings) {
  for (const name of (await readdir(parent)).filter((name) => name.startsWith(prefix))) {
    const folder = join(parent, name);
    const lock = (await exists(join(folder, 'provider'))) && (await tryLock(folder).catch(() => undefined));
    if (lock) await removeSandbox(folder, settings).finally(() => lock.release());
  }
}

export async function nodeMounts(env) {
  const npm = dirname(dirname(await realpath(await findProgram('npm', env))));
  return [
    { hostPath: process.execPath, nodePath: '/usr/local/bin/node', readOnly: true },
    { hostPath: npm, nodePath: '/usr/local/lib/node_modules/npm', readOnly: true },
  ];
}

/** Not the provider's own way in, which passes on no signal. */
export async function entranceOf(group) {
  const cgroups = await Cgroups.ofHost();
  const pids = await cgroups.members(`${group}/init.scope`);
  const statuses = await Promise.all(pids.map((pid) => readFile(`/proc/${pid}/status`, 'utf8').catch(() => '')));
  const init = pids[statuses.findIndex((status) => /^NSpid:.*\t1$/m.test(status))];
  const namespaces = ['--user', '--mount', '--net', '--pid', '--ipc', '--uts', '--cgroup'];
  return [
    ...['sh', await realpath(resourcePath('in-cgroup.sh'))],
    // On v2, a process in the machine's top cgroup would keep its systemd from enabling controllers.
    ...cgroups.memberFiles(cgroups.unified ? `${group}/init.scope` : group),
    ...['--', 'nsenter', '--target', String(init), ...namespaces, '--no-fork', '--'],
  ];
}
