import { stat } from 'node:fs/promises';
import { join } from 'node:path';
import { SlipwayError } from '../../base/errors.ts';
import { type Task, uninterrupted } from '../../base/events.ts';
import { unlessMissing } from '../../base/files.ts';
import { finishAll } from '../../base/wait.ts';
import type { LocalMachines, Machine, MachineSpec, NetworkSpec, Republished, Restoration } from '../provider.ts';
import { SavedDisks } from '../saved-disks.ts';
import type { Containers } from './containers.ts';
import { Disks, volumeOf } from './disks.ts';
import { publishable } from './host-ports.ts';

/** The life of a cluster's containers after they are made. */
export class LocalContainers implements LocalMachines {
  readonly disks: Disks;
  private sweeping: Promise<void> | undefined;
  private busy = 0;

  constructor(private readonly containers: Containers) {
    this.disks = new Disks(containers.engine, containers.cluster.id, () => containers.users());
  }

  async stop(name: string, task: Task): Promise<void> {
    const found = await this.containers.find(name, task);
    await this.containers.stop(found ? [found] : [], task);
  }

  async stopAll(task: Task): Promise<void> {
    await this.containers.stop(await this.containers.list(task), task);
  }

  /** No engine changes a container's mounts or ports, so its disk moves to a new one. */
  async reshape(machine: MachineSpec, network: NetworkSpec, task: Task): Promise<Machine> {
    const { containers } = this;
    const old = await containers.find(machine.name, task);
    if (old) {
      await containers.stop([old], task);
      await this.withHelpers(() => this.disks.pack(old, task), task);
      await containers.looseDisk(old.name).write({ image: old.image, volume: volumeOf(old) });
      await containers.engine.remove([old.name], task, { keepVolumes: true });
    }
    return containers.ensure(machine, network, undefined, task);
  }

  async republish(network: NetworkSpec, task: Task): Promise<Republished> {
    const { ports, engine } = this.containers;
    const existing = await this.containers.list(task);
    try {
      const wanted = network.ports.map((port) => publishable(port, engine.dialect, task));
      await ports.choose(wanted, existing);
      return { ports: await ports.record(), toReshape: await ports.outdatedAmong(existing) };
    } finally {
      ports.release();
    }
  }

  async saveDisks(folder: string, task: Task): Promise<void> {
    const { containers } = this;
    const saved = new SavedDisks(folder);
    await saved.create();
    const all = await containers.list(task);
    const loose = (await containers.withLooseDisks()).find((name) => !all.some((one) => one.name === name));
    if (loose) {
      throw new SlipwayError('machine-unfinished', `${loose} has no container, as making it anew was cut short.`, {
        hint: '"slipway start" gives it one.',
      });
    }
    const running = all.filter((container) => container.running).map(({ name }) => name);
    try {
      if (running.length > 0) await containers.engine.run(['pause', ...running], { task, purpose: 'freeze the nodes' });
      const saveAll = (): Promise<void> =>
        finishAll(all.map((container) => this.disks.save(container, archiveIn(folder, container.name), task)));
      await this.withHelpers(saveAll, task);
    } finally {
      await containers.thaw(await containers.list(uninterrupted(task)), uninterrupted(task));
    }
    const disks = all.map(async ({ name, image }) => ({ name, image, bytes: await sizeOf(archiveIn(folder, name)) }));
    await saved.finish({ fitting: await this.fitting(), machines: await Promise.all(disks) });
  }

  async restoreDisks({ folder, machines, network, commit }: Restoration, task: Task): Promise<void> {
    const { containers } = this;
    const images = await this.requireRestorable(new SavedDisks(folder), machines, task);
    const restore = async (machine: MachineSpec, index: number): Promise<void> => {
      await containers.create(machine, network, task, { image: images[index] ?? '' });
      const made = await containers.find(machine.name, task);
      if (!made) throw new SlipwayError('machine-failed', `${machine.name} was removed as soon as it was made.`);
      await this.disks.restore(made, archiveIn(folder, machine.name), task);
    };
    await this.withHelpers(async () => {
      await this.republish(network, task);
      await commit?.();
      await containers.remove(() => true, task);
      await containers.claimNetwork([network], task);
      await finishAll(machines.map(restore));
    }, task);
  }

  /** Helpers that were left behind go first, but only while none of our own is at work. */
  private async withHelpers(work: () => Promise<void>, task: Task): Promise<void> {
    if (this.busy++ === 0) this.sweeping = this.disks.sweep(task);
    try {
      await this.sweeping;
      await work();
    } finally {
      this.busy--;
    }
  }

  /** Gives each machine's image. */
  private async requireRestorable(saved: SavedDisks, machines: readonly MachineSpec[], task: Task): Promise<string[]> {
    const names = machines.map(({ name }) => name);
    const disks = await saved.require(names, await this.fitting());
    for (const { name, bytes } of disks) {
      if ((await sizeOf(archiveIn(saved.folder, name))) !== bytes)
        throw saved.refusal(`the archive of ${name} is missing or has changed`);
    }
    const images = disks.map(({ image = '' }) => image);
    for (const image of new Set(images)) {
      if (await this.containers.engine.findImage(image, task)) continue;
      throw saved.refusal(
        `their image ${image} has been removed`,
        '"slipway fetch --kubernetes VERSION" brings it back.',
      );
    }
    return images;
  }

  /** Inside a user namespace, overlays keep their marks in other attributes. */
  private async fitting(): Promise<string> {
    return `containers ${(await this.containers.hasUserNamespace()) ? 'in' : 'outside'} a user namespace`;
  }
}

async function sizeOf(file: string): Promise<number | undefined> {
  return (await unlessMissing(stat(file)))?.size;
}

function archiveIn(folder: string, machine: string): string {
  return join(folder, `${machine}.tar`);
}
