import { SlipwayError } from '../../../base/errors.ts';
import type { Task } from '../../../base/events.ts';

export type Power = 'on' | 'off' | 'changing';

/** `shutdown` asks the system to stop, which it may ignore. `off` cuts the power. */
export type Button = 'on' | 'shutdown' | 'off';

export interface Drive {
  name: string;
  bytes: number | undefined;
  model: string | undefined;
  serial: string | undefined;
  rotational: boolean | undefined;
}

/** Each list is empty where the BMC does not tell. */
export interface Hardware {
  /** In lower case, with colons. */
  macs: string[];
  drives: Drive[];
}

export interface OneBoot {
  /** Without one, the host boots from the network. */
  isoUrl: string | undefined;
  isUefi: boolean;
}

/** One host's management controller. It holds no session between calls, so a kill leaves none behind. */
export interface Bmc {
  /** Fails if the BMC could not do what an install needs. Changes nothing. */
  check(task: Task): Promise<Hardware>;
  /** As `check` gives them. */
  macs(task: Task): Promise<string[]>;
  power(task: Task): Promise<Power>;
  /** The power follows later, if at all. */
  press(button: Button, task: Task): Promise<void>;
  /** For a host that is off. */
  bootOnce(boot: OneBoot, task: Task): Promise<void>;
  /** Takes back whatever is left of `bootOnce`. */
  bootNormally(task: Task): Promise<void>;
}

/** `what` follows "The BMC of HOST". */
export type Complain = (
  code: 'bmc-unreachable' | 'bmc-login-refused' | 'bmc-not-trusted' | 'bmc-unfit' | 'bmc-failed',
  what: string,
  hint?: string,
) => SlipwayError;

const usualHints: Record<string, string> = {
  'bmc-unreachable': "Check the host's bmc.address, and that this machine has a route to it.",
  'bmc-login-refused': "Check the host's bmc.username and its password. A BMC may lock a user after a few wrong tries.",
};

export function complainer(host: string, address: string): Complain {
  return (code, what, hint = usualHints[code]) =>
    new SlipwayError(code, `The BMC of ${host} (${address}) ${what.replace(/\.$/, '')}.`, {
      kind: 'infrastructure',
      hint,
    });
}

/** A BMC's own words, fit for one line of a terminal. */
export function plainly(text: string): string {
  return text
    .replace(/[\p{Cc}\s]+/gu, ' ')
    .trim()
    .slice(0, 400);
}
