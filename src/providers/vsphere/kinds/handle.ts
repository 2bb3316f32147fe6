import * as z from 'zod';
import { SlipwayError } from '../../../base/errors.ts';
import type { Task } from '../../../base/events.ts';
import { realPause } from '../../cloud/graph/retry.ts';
import { unless } from '../api/faults.ts';
import { read } from '../api/properties.ts';
import type { Soap } from '../api/soap.ts';
import { awaitTasksOn, carryOut } from '../api/tasks.ts';
import type { Data } from '../api/xml.ts';
import { type Device, guestDisks, removal } from '../devices.ts';
import { hasTools, isOn, type Vm, vmShape } from '../vm.ts';

const shutdownSeconds = 180;

/** What is done to one of the cluster's machines. `vm` is how it was last read. */
export class Handle {
  constructor(
    private readonly soap: Soap,
    public vm: Vm,
    private readonly task: Task,
  ) {}

  /** `spec` is in the order of a VirtualMachineConfigSpec. */
  async reconfigure(verb: string, spec: Data): Promise<void> {
    await this.call('ReconfigVM_Task', verb, { spec });
    await this.refresh();
  }

  /** Reads it anew, once what an earlier try began has ended. */
  async settle(): Promise<void> {
    await awaitTasksOn(this.soap, this.vm.ref, this.task);
    await this.refresh();
  }

  powerOn(): Promise<void> {
    return this.call('PowerOnVM_Task', 'power on');
  }

  /** A reset would lose what the machine has not yet written to its disk, so its system is asked first. */
  async restart(): Promise<void> {
    const { soap, task } = this;
    await this.refresh();
    if (isOn(this.vm) && hasTools(this.vm)) {
      const what = `shut down the machine ${this.vm.name}`;
      const request = {
        method: 'ShutdownGuest',
        what,
        parameters: { _this: this.vm.ref },
        shape: z.literal(undefined).transform(() => true),
      };
      const isAsked = await soap.change(request, task).catch(unless('ToolsUnavailable'));
      for (let waited = 0; isAsked && waited < shutdownSeconds && isOn(await this.refresh()); waited++)
        await (soap.pause ?? realPause)(1000, task.signal);
    }
    await this.powerOff();
    await this.powerOn();
  }

  /** vSphere deletes every disk that is attached, so those that are not the machine's own are detached first. */
  async destroy(): Promise<void> {
    this.requireReadable(await this.refresh());
    this.requireDetachable();
    await this.powerOff();
    // Read last, as the CSI driver may have attached a volume meanwhile.
    await this.refresh();
    const guests = this.requireDetachable();
    if (guests.length > 0) await this.reconfigure('detach the volumes of', { deviceChange: guests.map(removal) });
    for (const { backing } of guests.filter(({ vDiskId }) => vDiskId === undefined)) {
      const message = `The disk ${backing.fileName} was not in the folder of ${this.vm.name}, so it is detached and kept.`;
      this.task.emit({ type: 'notice', message });
    }
    await this.call('Destroy_Task', 'delete');
  }

  requireReadable(vm = this.vm): void {
    const state = vm['runtime.connectionState'] ?? 'connected';
    if (vm['config.uuid'] && state === 'connected') return;
    throw new SlipwayError(
      'machine-out-of-reach',
      `${this.soap.server} cannot reach the machine ${vm.name}, which is ${state === 'connected' ? 'unreadable' : state}.`,
      {
        kind: 'infrastructure',
        hint: "Bring its host and datastore back, or remove it from vCenter's inventory, and run the command again.",
      },
    );
  }

  private requireDetachable(): Device[] {
    const { vm } = this;
    const guests = guestDisks(vm['config.hardware.device'], vm['config.files.vmPathName'] ?? '');
    if (guests.length === 0 || vm.snapshot === undefined) return guests;
    const disks = guests.map(({ backing }) => backing.fileName).join(', ');
    throw new SlipwayError(
      'machine-has-snapshots',
      `The machine ${vm.name} has snapshots, so deleting it could destroy ${disks}, which is not its own.`,
      {
        kind: 'infrastructure',
        hint: 'Delete its snapshots in vCenter, and run the command again.',
      },
    );
  }

  private async powerOff(): Promise<void> {
    if (this.vm['runtime.powerState'] === 'poweredOff') return;
    await this.call('PowerOffVM_Task', 'power off').catch(unless('InvalidPowerState'));
  }

  private async refresh(): Promise<Vm> {
    this.vm = await read(this.soap, `read the machine ${this.vm.name}`, this.vm.ref, vmShape, this.task);
    return this.vm;
  }

  private async call(method: string, verb: string, more: Data = {}): Promise<void> {
    const { name, ref } = this.vm;
    await carryOut(
      this.soap,
      { method, what: `${verb} the machine ${name}`, parameters: { _this: ref, ...more } },
      this.task,
    );
  }
}
