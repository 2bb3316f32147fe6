// What is on hosts' disks. A host with a `machine` really runs it.
import { setTimeout as sleep } from 'node:timers/promises';

/** A lab's machine just ends when it reboots. */
async function runMachine(host, signal) {
  const { machine } = host;
  await machine.powerOn();
  while (await machine.isRunning()) await sleep(500, undefined, { signal });
  await machine.kill();
  if (!signal.aborted && host.willBeOn !== false) host.reboot();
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
    await host.machine?.install(bootDocument);
    disk.content = 'the installed system';
    Object.assign(host, { bootDisk: disk, bootDocument, installs: host.installs + 1 });
    host.note(`install on ${disk.name}`);
  },
  /** Returns as it begins to run. */
  start(host, signal) {
    host.runsSystem = true;
    if (!host.machine) return;
    host.ended = runMachine(host, signal).catch((error) => signal.aborted || host.note(`fails: ${error.message}`));
  },
  async end(host) {
    await host.ended;
    await host.machine?.kill();
  },
};
