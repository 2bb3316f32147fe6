import { readFileSync, realpathSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { startKeeper } from './lab/client.ts';
import { commandsOn } from './test-host.ts';
import { checkout } from './user.ts';

/** Machines get .10 and up, in the order of `add`. From .200 up, addresses are free for a test's own use. */
const prefixes = { 1: ['192.0.2.', '2001:db8::'], 2: ['198.51.100.', '2001:db8:1::'] };

const append = (machine, path, input) => machine.run(['sh', '-c', 'cat >>"$0"', path], { input });

/**
 * Bare Debian servers on two subnets with a router between them, and no way out. They have systemd, sshd, sudo and
 * cloud-init, and nothing of containers or Kubernetes. The lab ends at `stop()`, or with this process.
 */
export async function startLab({ shares = [] } = {}) {
  const keeper = startKeeper();
  const { shared, router, cache, nodeMounts } = await keeper.ask('describe');
  const machines = new Map();
  const next = { 1: 10, 2: 10 };
  let hosts = '';
  let authorizedKey = '';

  async function boot(name, { subnet = 1, host = next[subnet]++, mounts = [], ...options }) {
    if (machines.has(name)) throw new Error(`The lab already has a machine named ${name}.`);
    const [address, ipv6Address] = prefixes[subnet].map((prefix) => prefix + host);
    const spec = { name, hostname: name, subnet, address, ipv6Address, debian: 12, sshd: true, hosts, authorizedKey };
    const machine = machineOf(keeper, { ...spec, mounts, ...options }, cache);
    machines.set(name, machine);
    await machine.powerOn();
    return machine;
  }

  const folders = new Set([checkout, realpathSync(join(checkout, 'node_modules')), cache, shared, ...shares]);
  const mounts = [...[...folders].map((path) => ({ hostPath: path, nodePath: path })), ...nodeMounts];
  const operator = await boot('operator', { host: 2, sshd: false, mounts });
  // The cache and the checkout may lie below /root.
  const setUp = 'chmod 755 /root; cd /root/.ssh; ssh-keygen -q -t ed25519 -N "" -f id_ed25519; cat id_ed25519.pub';
  authorizedKey = (await operator.run(['sh', '-ec', setUp])).trim();

  return {
    /** Has the checkout, Node.js and the cache, and root's key opens every machine. For `newUser({ host })`. */
    operator: Object.assign(operator, { id: basename(dirname(shared)), shared }),
    /** A folder that has the same path here and on the operator's machine. */
    shared,
    /**
     * Boots a machine, which the operator reaches by `ssh NAME` or by its address, as `tester` or as `root@`. Options:
     * `subnet` (1 or 2), `debian` (12 or 13), `sshd`, `hostname`, `mounts` (`{ hostPath, nodePath, readOnly }`), and
     * `cloudInit`, the user data. With that, it returns as the boot begins; without, once it is complete.
     */
    async add(name, options = {}) {
      const machine = await boot(name, options);
      const names = [name, machine.address, machine.ipv6Address];
      const hostKey = await machine.run(['cat', '/etc/ssh/ssh_host_ed25519_key.pub']);
      await append(operator, '/root/.ssh/known_hosts', `${names.join(',')} ${hostKey}`);
      const config = `Host ${name}\n  HostName ${machine.address}\nHost ${names.join(' ')}\n  User tester\n`;
      await append(operator, '/root/.ssh/config', config);
      return machine;
    },
    /** Puts `{ name: address }` in /etc/hosts on the machines that run, and on those added later. */
    async addNames(addresses) {
      const lines = Object.entries(addresses)
        .map(([name, address]) => `${address} ${name}\n`)
        .join('');
      hosts += lines;
      for (const machine of machines.values()) {
        if (await machine.isRunning()) await append(machine, '/etc/hosts', lines);
      }
    },
    /** What to put before a command to run it in the router: all `inside` it, or only `inNetwork`. */
    router,
    /**
     * Boots a machine that the operator knows nothing of, for a network of the caller's making. Beside the options of
     * `add`: `address`, `link` (`{ bridge, subnet, gateway }`), and `files` for its disk, in base64 by path. One that
     * finds its own address has `links` (commands for `ip`, in place of those that give it one), a `mac`, and a `port`,
     * the name of its link in the router.
     */
    async addStranger(name, options) {
      const machine = await boot(name, { host: 0, authorizedKey: '', ...options });
      return Object.assign(machine, { root: join(dirname(shared), 'provider/disks', name, 'upper') });
    },
    async remove(machine) {
      await machine.kill();
      await keeper.ask('erase', machine.name);
      machines.delete(machine.name);
    },
    stop: keeper.stop,
  };
}

function machineOf(keeper, spec, cache) {
  const { name, address, ipv6Address } = spec;
  const record = { entrance: ['false'], cache };
  const machine = {
    name,
    address,
    ipv6Address,
    ...commandsOn(record),
    sh: (script, options) => machine.run(['sh', '-ec', script], options),
    isRunning: () => keeper.ask('isRunning', name),
    /** As if its power were cut. Its disk stays. */
    async kill() {
      record.entrance = ['false'];
      await keeper.ask('kill', name);
    },
    /** Also after `kill` or the machine's own `poweroff`. A `reboot` from inside only ends it. */
    async reboot() {
      if (await machine.isRunning()) await machine.attempt(['systemctl', 'poweroff']);
      while (await machine.isRunning()) await sleep(100);
      await machine.kill();
      await machine.powerOn();
    },
    async powerOn() {
      record.entrance = await keeper.ask('boot', spec);
      if (spec.cloudInit === undefined) await machine.attempt(['systemctl', 'is-system-running', '--wait']);
    },
    /** Sorted lines, equal as long as the machine's files, units, processes, mounts, network and cgroups are. */
    async fingerprint() {
      const script = readFileSync(join(checkout, 'test/support/lab/fingerprint.sh'), 'utf8');
      return (await machine.run(['sh', '-c', script])).trim().split('\n').sort();
    },
  };
  return machine;
}
