import type * as z from 'zod';
import type { Task } from '../../../base/events.ts';
import type { JsonObject } from '../../../base/json.ts';
import { someOf } from '../../../base/words.ts';
import { type Bmc, type Button, type Complain, type Hardware, type OneBoot, type Power, plainly } from './bmc.ts';
import { type Read, type RedfishAccess, RedfishClient, Refusal } from './redfish-client.ts';
import { hardwareOf, macsOf } from './redfish-hardware.ts';
import { managersOf, VirtualDrive } from './redfish-media.ts';
import { attributesSchema, bootSchema, rootSchema, type System, systemSchema } from './redfish-schemas.ts';

/** For each, the first that the system allows. */
const resetTypes: Record<Button, [string, ...string[]]> = {
  on: ['On', 'ForceOn'],
  shutdown: ['GracefulShutdown', 'PushPowerButton', 'ForceOff'],
  off: ['ForceOff'],
};

const dellDevice = 'ServerBoot.1.FirstBootDevice';

export interface RedfishSystem {
  /** Without it, the BMC must have only one. */
  systemPath: string | undefined;
  usesMedia: boolean;
}

export class RedfishBmc implements Bmc {
  private readonly client: RedfishClient;
  private readonly complain: Complain;
  private readonly usesMedia: boolean;
  private systemPath: string | undefined;
  private foundDrive: VirtualDrive | undefined;

  constructor(access: RedfishAccess, { systemPath, usesMedia }: RedfishSystem) {
    this.client = new RedfishClient(access);
    this.complain = access.complain;
    this.systemPath = systemPath;
    this.usesMedia = usesMedia;
  }

  async check(task: Task): Promise<Hardware> {
    const { value: system } = await this.system(task);
    this.resetOf(system);
    this.targetOf(system);
    if (this.usesMedia) await this.drive(task);
    return hardwareOf(this.client, system, task);
  }

  async macs(task: Task): Promise<string[]> {
    return macsOf(this.client, (await this.system(task)).value, task);
  }

  async power(task: Task): Promise<Power> {
    const { PowerState } = (await this.system(task)).value;
    if (PowerState === 'Off') return 'off';
    return PowerState === 'On' || PowerState === 'Paused' ? 'on' : 'changing';
  }

  async press(button: Button, task: Task): Promise<void> {
    const { target, allowed } = this.resetOf((await this.system(task)).value);
    const ResetType = resetTypes[button].find((type) => allowed.includes(type)) ?? resetTypes[button][0];
    await this.client
      .patiently(task, () => this.client.post(target, { ResetType }, task))
      .catch((error: unknown) => {
        // Its power is as asked already, or is changing.
        if (!(error instanceof Refusal && error.status === 409)) throw error;
      });
  }

  async bootOnce({ isoUrl, isUefi }: OneBoot, task: Task): Promise<void> {
    if (isoUrl) await (await this.drive(task)).insert(isoUrl, task);
    await this.client.patiently(task, async () => {
      const system = await this.system(task);
      const dell = await this.dellAttributes(system.value, task);
      if (dell) {
        const Attributes = { 'ServerBoot.1.BootOnce': 'Enabled', [dellDevice]: 'VCD-DVD' };
        return this.client.patchBoot(dell, { Attributes }, task);
      }
      const holder = await this.holderOfBoot(system, task);
      const [mode, now] = [isUefi ? 'UEFI' : 'Legacy', holder.value.Boot?.BootSourceOverrideMode];
      const Boot: JsonObject = {
        BootSourceOverrideEnabled: 'Once',
        BootSourceOverrideTarget: this.targetOf(system.value),
        // On many it is read-only.
        ...(now !== undefined && now !== mode && { BootSourceOverrideMode: mode }),
      };
      await this.client.patchBoot(holder, { Boot }, task);
    });
  }

  async bootNormally(task: Task): Promise<void> {
    await this.client.patiently(task, async () => {
      const system = await this.system(task);
      const dell = await this.dellAttributes(system.value, task);
      if (dell?.value.Attributes?.[dellDevice] === 'VCD-DVD')
        await this.client.patchBoot(dell, { Attributes: { [dellDevice]: 'Normal' } }, task);
      const holder = await this.holderOfBoot(system, task);
      const { BootSourceOverrideEnabled = 'Disabled', BootSourceOverrideTarget } = holder.value.Boot ?? {};
      if (BootSourceOverrideEnabled !== 'Disabled' && BootSourceOverrideTarget === this.targetOf(system.value))
        await this.client.patchBoot(holder, { Boot: { BootSourceOverrideEnabled: 'Disabled' } }, task);
    });
    if (this.usesMedia) await (await this.drive(task)).eject(task);
  }

  private async system(task: Task): Promise<Read<System>> {
    this.systemPath ??= await this.onlySystem(task);
    const path = this.systemPath;
    return this.client.read(path, systemSchema, task).catch(async (error: unknown) => {
      if (!(error instanceof Refusal && error.status === 404)) throw error;
      throw this.noSystem(`has no system ${path}`, await this.systems(task));
    });
  }

  private async systems(task: Task): Promise<string[]> {
    return this.client.members((await this.client.read('/redfish/v1/', rootSchema, task)).value.Systems, task);
  }

  private async onlySystem(task: Task): Promise<string> {
    const systems = await this.systems(task);
    if (systems.length === 1 && systems[0]) return systems[0];
    throw this.noSystem(`has ${systems.length} systems`, systems);
  }

  private noSystem(what: string, systems: string[]): Error {
    const listed = systems.length > 0 ? `. It lists ${plainly(someOf(systems))}` : '';
    return this.complain('bmc-unfit', what + listed, "End the host's bmc.address with the path of its system.");
  }

  private resetOf({ Actions }: System): { target: string; allowed: string[] } {
    const reset = Actions?.['#ComputerSystem.Reset'];
    if (!reset) throw this.complain('bmc-unfit', 'offers no way to switch the power');
    return { target: reset.target, allowed: reset['ResetType@Redfish.AllowableValues'] ?? [] };
  }

  private targetOf({ Boot, Manufacturer = '' }: System): string {
    const allowed = Boot?.['BootSourceOverrideTarget@Redfish.AllowableValues'] ?? [];
    // Most of Supermicro's list both, and show virtual media to the host as a USB drive.
    const optical = /supermicro/i.test(Manufacturer) && allowed.includes('UsbCd') ? ['UsbCd'] : ['Cd', 'UsbCd'];
    const targets = this.usesMedia ? optical : ['Pxe'];
    const target = targets.find((one) => allowed.length === 0 || allowed.includes(one));
    if (target) return target;
    throw this.complain('bmc-unfit', `cannot boot it from ${targets[0]}, but only from ${plainly(allowed.join(', '))}`);
  }

  private async drive(task: Task): Promise<VirtualDrive> {
    this.foundDrive ??= await VirtualDrive.of(this.client, (await this.system(task)).value, task);
    if (this.foundDrive) return this.foundDrive;
    const hint = 'It may need a licence for that. With redfish:// in its address, the host boots by PXE.';
    throw this.complain('bmc-unfit', 'has no virtual CD drive', hint);
  }

  /** Some take an override only in the resource of the system's pending settings. */
  private async holderOfBoot(system: Read<System>, task: Task): Promise<Read<z.output<typeof bootSchema>>> {
    const path = system.value['@Redfish.Settings']?.SettingsObject;
    const pending = path === undefined ? undefined : await this.client.readIfThere(path, bootSchema, task);
    return pending?.value.Boot?.BootSourceOverrideTarget === undefined ? system : pending;
  }

  /** To an iDRAC, `Cd` may mean a real drive. It names the virtual one among its own attributes. */
  private async dellAttributes(
    system: System,
    task: Task,
  ): Promise<Read<z.output<typeof attributesSchema>> | undefined> {
    const [manager] = managersOf(system);
    if (!this.usesMedia || !manager || !/^dell\b/i.test(system.Manufacturer ?? '')) return undefined;
    const read = await this.client.readIfThere(`${manager.replace(/\/$/, '')}/Attributes`, attributesSchema, task);
    return read?.value.Attributes?.[dellDevice] === undefined ? undefined : read;
  }
}
