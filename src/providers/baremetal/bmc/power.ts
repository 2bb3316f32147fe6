import { SlipwayError } from '../../../base/errors.ts';
import type { Task } from '../../../base/events.ts';
import { Pending, waitFor } from '../../../base/wait.ts';
import type { Bmc, Button } from './bmc.ts';

export const powerLimits = { askMs: 30_000, switchMs: 120_000, shutdownMs: 60_000, pressAgainMs: 20_000, pollMs: 300 };

/** Switches one host's power, and waits until it has followed. */
export class Switch {
  constructor(
    private readonly name: string,
    private readonly bmc: Bmc,
    private readonly limits = powerLimits,
  ) {}

  async on(task: Task): Promise<void> {
    if (!(await this.reach('on', this.limits.switchMs, task))) throw this.stuck('on');
  }

  /** The system has a minute to stop by itself. */
  async shutDown(task: Task): Promise<void> {
    if (!(await this.reach('shutdown', this.limits.shutdownMs, task))) await this.cut(task);
  }

  async cut(task: Task): Promise<void> {
    if (!(await this.reach('off', this.limits.switchMs, task))) throw this.stuck('off');
  }

  private reach(button: Button, limitMs: number, task: Task): Promise<boolean> {
    const wanted = button === 'on' ? 'on' : 'off';
    let [first, last]: (number | undefined)[] = [];
    const probe = async (): Promise<boolean | Pending> => {
      const power = await this.bmc.power(task);
      if (power === wanted) return true;
      const now = performance.now();
      first ??= now;
      if (now - first > limitMs) return false;
      // A BMC drops a press that comes too soon after another. Only `shutdown` may be a button that toggles.
      const isDue = last === undefined || (button !== 'shutdown' && now - last > this.limits.pressAgainMs);
      if (isDue && (power !== 'changing' || button === 'off')) {
        await this.bmc.press(button, task);
        last = performance.now();
      }
      return new Pending(`${this.name} to power ${wanted}`);
    };
    return waitFor(task, probe, this.limits.pollMs);
  }

  private stuck(wanted: string): SlipwayError {
    const message = `${this.name} is still not ${wanted}, ${this.limits.switchMs / 1000} s after its BMC was told.`;
    return new SlipwayError('power-stuck', message, {
      kind: 'infrastructure',
      hint: "Look at the host's power supplies, and at its BMC's event log.",
    });
  }
}
