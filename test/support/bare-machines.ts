// A program that takes two machines, with no Kubernetes on them, through all that a local provider can do to them.
// It runs where the provider's engine is. Usage: bare-machines.ts PROVIDER FOLDER
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { quietTask } from '../../src/base/events.ts';
import { run } from '../../src/base/process.ts';
import { settingsFrom } from '../../src/base/settings.ts';
import { obtainRelease } from '../../src/operations/fetch.ts';
import { providers } from '../../src/providers/providers.ts';

const [providerName, folder] = process.argv.slice(2);
const settings = settingsFrom();
const task = quietTask(AbortSignal.timeout(240_000));
const identity = { name: 'bare', id: `bare-${randomBytes(4).toString('hex')}`, folder: join(folder, 'provider') };
/** Each command opens its own, so nothing may depend on what one remembers. */
const open = () => providers[providerName]({ ...identity, settings });

const one = { name: 'bare-one', role: 'control-plane', address: '10.213.77.10', mounts: [] };
const two = { name: 'bare-two', role: 'balancer', address: '10.213.77.11', mounts: [] };
const to = ({ address }, machinePort) => ({
  protocol: 'TCP',
  hostAddress: '127.0.0.1',
  hostPort: 0,
  machineAddress: address,
  machinePort,
});
const networkWith = (...ports) => ({ subnet: '10.213.77.0/24', gateway: '10.213.77.1', internalRanges: [], ports });

const sh = (machine, script) => run(machine.wrap(['sh', '-ec', script]), { task, env: machine.env });
const state = async () => {
  const { runningMachines, stoppedMachines } = await open().observe(task);
  return [runningMachines.sort(), stoppedMachines.sort()];
};
async function start(network, ...machines) {
  await open().ensureNetwork(network, task);
  await open().ensurePorts(network, task);
  return Promise.all(machines.map((machine) => open().ensureMachine(machine, network, task)));
}
async function nameAt({ hostPort }, machine, port) {
  await sh(machine, `systemd-run --quiet busybox httpd -f -p ${port} -h /etc; sleep 0.3`);
  const response = await fetch(`http://127.0.0.1:${hostPort}/hostname`, { headers: { connection: 'close' } });
  return (await response.text()).trim();
}
async function step(title, work) {
  const began = performance.now();
  const result = await work();
  console.log(`${title}: ${Math.round(performance.now() - began)} ms`);
  return result;
}

// What containerd leaves in /var: the upper layer of an overlay, with a whiteout and an opaque folder.
const overlay = `cd /var/layers; layers=lowerdir=lower,upperdir=upper,workdir=work
  mount -t overlay overlay -o $layers,userxattr merged`;
const plant = `mkdir -p /var/layers/lower/opaque /var/layers/upper /var/layers/work /var/layers/merged '/etc/a b' /covered
  touch /var/layers/lower/gone /var/layers/lower/opaque/hidden; ${overlay}
  rm -r merged/gone merged/opaque; mkdir merged/opaque; umount merged
  echo root >'/etc/a b/-é'; echo beneath >/covered/file; ln -s nowhere /etc/dangling; rm /usr/bin/tac
  echo data >/var/file; chown 1234:4321 /var/file '/etc/a b'; chmod 4750 /var/file; ln /var/file /var/link
  truncate -s 1G /var/sparse`;
const describe = `${overlay}; find merged; umount merged
  cat /etc/machine-id '/etc/a b/-é' /var/file; readlink /etc/dangling; test ! -e /usr/bin/tac; test ! -e /var/.slipway-root
  stat -c '%n %u:%g %a' '/etc/a b' /var; stat -c '%n %u:%g %a %h %s %b' /var/link /var/sparse`;

const { release } = await obtainRelease(open(), '1.34', settings, { emit() {} });
try {
  let network = networkWith(to(one, 6443), to(one, 81));
  await open().ensurePrograms(release, task);
  let [first] = await start(network, one);
  await sh(first, plant);
  const planted = await sh(first, describe);
  assert.match(planted, /^merged\nmerged\/opaque\n[0-9a-f]{32}\nroot\ndata\n.*1234:4321 4750 2 .* 1073741824 0\n$/s);
  const [api, mapped] = await open().ensurePorts(network, task);

  await step('stop', () => open().local.stop(one.name, task));
  assert.deepEqual(await state(), [[], [one.name]]);
  [first] = await step('start', () => start(network, one));
  assert.equal(await sh(first, describe), planted);

  // The API's port moves to a new machine, and the first gets a port, a limit and a mount over some of its own files.
  network = networkWith(to(two, 6443), to(one, 82), to(one, 81));
  const { ports, toReshape } = await open().local.republish(network, task);
  assert.deepEqual([ports[0].hostPort, ports[2].hostPort], [api.hostPort, mapped.hostPort]);
  assert.deepEqual(toReshape, providerName === 'embedded' ? [] : [one.name]);
  const shared = join(folder, 'shared');
  mkdirSync(shared);
  const mounts = [{ hostPath: shared, nodePath: '/covered', readOnly: false }];
  first = await step('reshape', () => open().local.reshape({ ...one, mounts, memoryBytes: 2 ** 30 }, network, task));
  const second = await step('add', () => open().ensureMachine(two, network, task));
  assert.equal(await sh(first, describe), planted);
  assert.deepEqual(readdirSync(shared), []);
  await sh(first, 'touch /covered/new');
  assert.deepEqual(readdirSync(shared), ['new']);
  assert.deepEqual([await nameAt(api, second, 6443), await nameAt(ports[1], first, 82)], [two.name, one.name]);
  assert.deepEqual((await open().local.republish(network, task)).toReshape, []);

  const [running, stopped] = [join(folder, 'running'), join(folder, 'stopped')];
  await step('save', () => open().local.saveDisks(running, task));
  await sh(first, 'echo later >/var/file; touch /etc/later');
  await step('stop all', () => open().local.stopAll(task));
  assert.deepEqual(await state(), [[], [one.name, two.name]]);
  [first] = await start(network, { ...one, mounts, memoryBytes: 2 ** 30 });
  const limit = 'cd /sys/fs/cgroup; cat memory.max 2>/dev/null || cat memory/memory.limit_in_bytes';
  assert.equal(await sh(first, limit), `${2 ** 30}\n`);
  await step('remove', () => open().removeMachine(one.name, task));
  await open().removeMachine(one.name, task);
  assert.deepEqual(await state(), [[], [two.name]]);

  network = networkWith(to(one, 6443));
  await assert.rejects(
    open().local.restoreDisks({ folder: running, machines: [{ ...one, name: 'other' }], network }, task),
    /other has none/,
  );
  assert.deepEqual(await state(), [[], [two.name]]);
  await step('restore', () => open().local.restoreDisks({ folder: running, machines: [one], network }, task));
  assert.deepEqual(await state(), [[], [one.name]]);
  // A disk that has not been booted since it was restored is whole too.
  await open().local.saveDisks(stopped, task);
  await open().local.restoreDisks({ folder: stopped, machines: [one], network }, task);
  [first] = await start(network, one);
  assert.equal(await sh(first, describe), planted);
  assert.equal(await sh(first, 'test ! -e /etc/later; cat /covered/file'), 'beneath\n');
  assert.equal(await nameAt(api, first, 6443), one.name);
} finally {
  await open().destroy(quietTask());
  rmSync(folder, { recursive: true });
}
