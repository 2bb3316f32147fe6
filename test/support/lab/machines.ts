import { mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { resourcePath } from '../../../src/base/resources.ts';
import { Pending, waitFor } from '../../../src/base/wait.ts';
import { Cgroups } from '../../../src/providers/embedded/cgroups.ts';
import { machineTraits } from '../../../src/providers/embedded/host.ts';
import { networkFiles } from '../../../src/providers/embedded/network.ts';
import { runtimeConfig } from '../../../src/providers/embedded/runtime-config.ts';
import { Sandbox } from '../../../src/providers/embedded/sandbox.ts';
import { chooseRootId, shiftedIds } from '../../../src/providers/ids.ts';
import { entranceOf, groupOf, network, nodeMounts, startSandbox } from '../test-host/sandbox.ts';
import { labImage } from './image.ts';

/** router.sh makes the second. */
const subnets = {
  1: { bridge: 'bridge', ...network },
  2: {
    bridge: 'far',
    subnet: '198.51.100.0/24',
    gateway: '198.51.100.1',
    ipv6: { subnet: '2001:db8:1::/64', gateway: '2001:db8:1::1' },
  },
};

/** Starts a lab's sandbox, and gives what lab.ts may ask of its keeper. */
export async function openMachines(folder, checkout, settings, task) {
  const scripts = join(checkout, 'test/support/lab');
  const { shared } = await startSandbox(folder, settings, task);
  const cgroups = await Cgroups.ofHost();
  const sandbox = await new Sandbox(cgroups, groupOf(folder)).find();
  const runScript = async (path, ...args) => sandbox.run(['sh', await sandbox.pathOf(path), ...args], { task });
  await runScript(join(scripts, 'router.sh'));
  const rootId = await chooseRootId();
  const linkOf = (machine) => machine.link ?? subnets[machine.subnet];
  const cgroupOf = (name) => `${groupOf(folder)}/${name}`;

  async function writeBundle(machine) {
    const { name, hostname, cloudInit } = machine;
    const { openFiles } = await machineTraits();
    const placement = { cgroup: cgroupOf(name), rootId, openFiles, confinement: { userNamespace: true } };
    const config = await runtimeConfig({ ...machine, name: hostname, role: 'worker' }, placement);
    const firstBoot = await readFile(join(scripts, 'first-boot.sh'), 'utf8');
    const startOfSystemd = config.process.args[2];
    config.process.args = ['sh', '-ec', `sh -c "$@"\n${startOfSystemd}`, 'sh', firstBoot, 'first-boot'];
    config.process.args.push(machine.sshd ? 'sshd' : 'no-sshd', machine.authorizedKey);
    const { links, 'etc/resolv.conf': resolver } = networkFiles(machine, linkOf(machine));
    const files = {
      'config.json': JSON.stringify(config),
      links: machine.links ?? links,
      'files/upper/etc/hostname': `${hostname}\n`,
      'files/upper/etc/hosts': `127.0.0.1 localhost\n::1 localhost\n127.0.1.1 ${hostname}\n${machine.hosts}`,
      'files/upper/etc/resolv.conf': resolver,
      ...(cloudInit !== undefined && {
        'files/var/lib/cloud/seed/nocloud/user-data': cloudInit,
        'files/var/lib/cloud/seed/nocloud/meta-data': JSON.stringify({
          'instance-id': name,
          'local-hostname': hostname,
        }),
      }),
    };
    for (const [path, base64] of Object.entries(machine.files ?? {})) {
      files[join('files', path.startsWith('/var/') ? '' : 'upper', path)] = Buffer.from(base64, 'base64');
    }
    for (const [path, text] of Object.entries(files)) {
      const target = sandbox.reach(`/run/machines/${name}/${path}`);
      await mkdir(dirname(target), { recursive: true });
      await writeFile(target, text);
    }
  }

  return {
    async describe() {
      const router = { inside: sandbox.wrap([]), inNetwork: sandbox.wrap([], ['net']) };
      return { shared, router, cache: settings.cache, nodeMounts: await nodeMounts(settings.env) };
    },
    erase: (name) => rm(join(folder, 'provider/disks', name), { recursive: true, force: true }),
    async boot(machine) {
      const { name, address } = machine;
      const image = await sandbox.pathOf(await labImage(machine.debian, scripts, settings, task));
      await cgroups.create(cgroupOf(name), rootId);
      await writeBundle(machine);
      const disk = join(await sandbox.pathOf(folder), 'provider/disks', name);
      const octets = address.split('.').map((octet) => Number(octet).toString(16).padStart(2, '0'));
      const { port = `veth${octets.join('')}`, mac = ['02', '53', ...octets].join(':') } = machine;
      const link = [linkOf(machine).bridge, port, mac];
      const args = [name, image, disk, String(rootId), String(shiftedIds), ...link];
      for (const mount of machine.mounts) args.push(await sandbox.pathOf(mount.hostPath), mount.readOnly ? 'ro' : 'rw');
      await runScript(join(scripts, 'boot.sh'), ...args);
      return entranceOf(cgroupOf(name));
    },
    isRunning: async (name) => (await cgroups.members(`${cgroupOf(name)}/init.scope`)).length > 0,
    async kill(name) {
      await runScript(resourcePath('clear-machine.sh'), name);
      await waitFor(task, async () => (await cgroups.tryRemove(cgroupOf(name))) || new Pending(`${name} to end`));
    },
  };
}
