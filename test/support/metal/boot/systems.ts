// What is on hosts' disks. A host with a `machine` really runs it.
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

const mark = 'powered-off';
/** A lab's machine just ends, whether it reboots or powers off, so it leaves a mark of the latter. */
const files = {
  '/etc/systemd/system/poweroff.target.d/rack.conf': '[Unit]\nWants=rack-mark.service\n',
  '/etc/systemd/system/rack-mark.service': `[Unit]\nDefaultDependencies=no\nBefore=shutdown.target\n[Service]\nType=oneshot\nExecStart=touch /${mark}\n`,
};

async function runMachine(host, signal) {
  const { machine } = host;
  await machine.powerOn();
  while (await machine.isRunning()) await sleep(500, undefined, { signal });
  await machine.kill();
  const staysOff = existsSync(join(machine.root, mark));
  rmSync(join(machine.root, mark), { force: true });
  if (!signal.aborted && host.willBeOn !== false) host.halt(!staysOff);
}

export const systems = {
  async erase(host, disk) {
    host.note(`erase ${disk.name}`);
    disk.content = 'part of an image';
    if (host.bootDisk !== disk) return;
    Object.assign(host, { bootDisk: undefined, bootDocument: undefined });
    await host.machine?.wipe();
  },
  async install(host, disk, bootDocument) {
    await host.machine?.install({ ...bootDocument, files });
    disk.content = 'the installed system';
    Object.assign(host, { bootDisk: disk, bootDocument, installs: host.installs + 1 });
    host.note(`install on ${disk.name}`);
  },
  /** Returns as it begins to run. */
  start(host, signal) {
    if (host.systemNeverStarts) return host.note('hangs in its kernel');
    host.runsSystem = true;
    if (!host.machine) return;
    host.ended = runMachine(host, signal).catch((error) => signal.aborted || host.note(`fails: ${error.message}`));
  },
  async end(host) {
    await host.ended;
    await host.machine?.kill();
  },
};
