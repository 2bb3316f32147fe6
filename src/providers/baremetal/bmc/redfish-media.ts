import type { Task } from '../../../base/events.ts';
import type { JsonObject } from '../../../base/json.ts';
import { type Read, type RedfishClient, Refusal } from './redfish-client.ts';
import { managerSchema, type Slot, type System, slotSchema } from './redfish-schemas.ts';

export function managersOf({ Links }: System): string[] {
  return Links?.ManagedBy ?? Links?.Managers ?? [];
}

function isLoaded({ Inserted, Image }: Slot): boolean {
  return Inserted ?? Boolean(Image);
}

/** A system's virtual optical drive. */
export class VirtualDrive {
  private constructor(
    private readonly client: RedfishClient,
    private readonly path: string,
  ) {}

  /** Newer services have it under the system, and older ones under its manager. */
  static async of(client: RedfishClient, system: System, task: Task): Promise<VirtualDrive | undefined> {
    const opticalIn = async (collection: string | undefined): Promise<Read<Slot> | undefined> =>
      (await client.readAll(await client.members(collection, task), slotSchema, task)).find(({ value }) =>
        value.MediaTypes?.some((type) => type === 'CD' || type === 'DVD'),
      );
    let slot = await opticalIn(system.VirtualMedia);
    for (const path of managersOf(system))
      slot ??= await opticalIn((await client.readIfThere(path, managerSchema, task))?.value.VirtualMedia);
    return slot && new VirtualDrive(client, slot.path);
  }

  /** What is in it goes first, even the same image: a BMC does not come back to a server that has been away. */
  insert(url: string, task: Task): Promise<void> {
    return this.client.patiently(task, async () => {
      await this.eject(task);
      const slot = await this.client.read(this.path, slotSchema, task);
      const target = slot.value.Actions?.['#VirtualMedia.InsertMedia']?.target;
      if (target) await this.insertByAction(target, { Image: url }, task);
      else await this.client.patch(slot, { Image: url, Inserted: true, WriteProtected: true }, task);
      await this.client.waitToShow(this.path, slotSchema, isLoaded, task);
    });
  }

  eject(task: Task): Promise<void> {
    return this.client.patiently(task, async () => {
      const slot = await this.client.read(this.path, slotSchema, task);
      if (!isLoaded(slot.value)) return;
      const target = slot.value.Actions?.['#VirtualMedia.EjectMedia']?.target;
      if (target) await this.client.post(target, {}, task);
      else await this.client.patch(slot, { Image: null, Inserted: false }, task);
      await this.client.waitToShow(this.path, slotSchema, (now) => !isLoaded(now), task);
    });
  }

  /** Some BMCs refuse the optional parameters and others want them, so each is sent only once it is missed. */
  private async insertByAction(target: string, body: JsonObject, task: Task): Promise<void> {
    const optional = { TransferProtocolType: 'HTTP', TransferMethod: 'Stream', Inserted: true, WriteProtected: true };
    try {
      await this.client.post(target, body, task);
    } catch (error) {
      const words = error instanceof Refusal && error.status === 400 ? error.words : '';
      const missed = Object.entries(optional).filter(([name]) => !(name in body) && words.includes(name));
      if (missed.length === 0) throw error;
      await this.insertByAction(target, { ...body, ...Object.fromEntries(missed) }, task);
    }
  }
}
