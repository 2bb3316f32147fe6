import type { Task } from '../../../base/events.ts';
import { attempt, type Command, type Outcome } from '../../../base/process.ts';
import { within } from '../../../base/wait.ts';
import type { Login } from '../../../spec/premises.ts';
import { type Pause, realPause } from '../../cloud/graph/retry.ts';
import { type Bmc, type Button, type Complain, type Hardware, type OneBoot, type Power, plainly } from './bmc.ts';
import { patiently, Setback } from './patience.ts';

export interface IpmiAccess {
  ipmitool: Command;
  host: string;
  port: number;
  privilegeLevel: string;
  login: Login;
  env: NodeJS.ProcessEnv;
  complain: Complain;
  pause?: Pause;
}

/** The better first. The others leave the session unencrypted, or use MD5. */
const cipherSuites = [17, 3];
const longestPassword = 20;
const callLimitMs = 60_000;
const buttons: Record<Button, string> = { on: 'on', shutdown: 'soft', off: 'off' };

/** What ipmitool says, most of it only with `-v`. */
const signs = {
  silence: /Get Auth Capabilities error\s*$|Address lookup for .* failed|Could not open socket/m,
  password: /RAKP [24] (HMAC is invalid|message has invalid integrity check)|invalid integrity check value/,
  user: /unauthorized name|invalid name length/,
  privilege: /unauthorized role|invalid role|Set Session Privilege Level to \w+ failed|Insufficient privilege/i,
  cipher: /invalid \w+ algorithm|no matching cipher suite|Unsupported cipher suite|algorithm 0x\w+ is not what we/i,
  busy: /insufficient resources for session|Node busy|Out of space|initialization in progress/i,
  noSession: /Unable to establish IPMI v2/,
  unsupported: /rsp=0x(80|c1|c7|c9|cc)\b/,
  wrongState: /not supported in present state/i,
};

/** The NetFn and command of Set and Get System Boot Options, and the bits of their parameter 5. */
const [setOption, getOption] = [
  [0x00, 0x08],
  [0x00, 0x09],
];
const flags = { parameter: 5, valid: 0x80, uefi: 0x20, device: 0x3c, pxe: 0x04 };
/** Parameter 3, so that the BMC does not drop the flags when no boot follows within a minute. */
const withoutTimeout = [3, 0x08];

/** IPMI 2.0 through ipmitool, which reads the password from its environment. */
export class IpmiBmc implements Bmc {
  /** The one with which a session has been had. */
  private suite: number | undefined;

  constructor(private readonly access: IpmiAccess) {}

  async check(task: Task): Promise<Hardware> {
    await this.power(task);
    return { macs: [], drives: [] };
  }

  async macs(): Promise<string[]> {
    return [];
  }

  async power(task: Task): Promise<Power> {
    const said = await this.run(['chassis', 'power', 'status'], task);
    const state = /^Chassis Power is (on|off)$/m.exec(said)?.[1];
    if (state === 'on' || state === 'off') return state;
    throw this.access.complain('bmc-failed', `does not tell whether the host is on: ${plainly(said)}`);
  }

  async press(button: Button, task: Task): Promise<void> {
    await this.run(['chassis', 'power', buttons[button]], task, signs.wrongState);
  }

  /** As bytes, since `chassis bootdev` drops `efiboot` in some releases, and exits with 0 when it is refused. */
  async bootOnce({ isUefi }: OneBoot, task: Task): Promise<void> {
    await this.run(raw(...setOption, ...withoutTimeout), task, signs.unsupported);
    const first = flags.valid | (isUefi ? flags.uefi : 0);
    await this.run(raw(...setOption, flags.parameter, first, flags.pxe, 0, 0, 0), task);
  }

  async bootNormally(task: Task): Promise<void> {
    const said = await this.run(raw(...getOption, flags.parameter, 0, 0), task, signs.unsupported);
    const [, , first = flags.valid, second = flags.pxe] = (said.match(/\b[\da-f]{2}\b/g) ?? []).map((byte) =>
      Number.parseInt(byte, 16),
    );
    // Not every BMC reports the bit that makes the flags valid, so the device alone decides.
    if ((second & flags.device) !== flags.pxe) return;
    await this.run(raw(...setOption, flags.parameter, first & flags.uefi, 0, 0, 0, 0), task);
  }

  /** Gives nothing where the complaint is a `harmless` one. */
  private run(words: string[], task: Task, harmless?: RegExp): Promise<string> {
    const { complain, login, pause = realPause } = this.access;
    if (Buffer.byteLength(login.password) > longestPassword) {
      const what = `cannot be given this password, as IPMI takes at most ${longestPassword} bytes`;
      return Promise.reject(complain('bmc-login-refused', what));
    }
    return patiently(task, pause, async () => {
      let complaint = '';
      for (const suite of this.suite ? [this.suite] : cipherSuites) {
        const { exitCode, stdout, stderr } = await this.call(suite, words, task);
        if (exitCode === 0 || !signs.noSession.test(stderr)) this.suite = suite;
        if (exitCode === 0 || harmless?.test(stderr)) return stdout;
        complaint = stderr;
        // A wrong password is tried only once, as each try counts towards a lock.
        if (this.suite || [signs.silence, signs.password, signs.user].some((sign) => sign.test(stderr))) break;
      }
      throw this.failureOf(complaint, words);
    });
  }

  private call(suite: number, words: string[], task: Task): Promise<Outcome> {
    const { ipmitool, host, port, privilegeLevel, login, env, complain } = this.access;
    const options = { H: host, p: port, U: login.user, L: privilegeLevel, C: suite, N: 1, R: 3 };
    const given = Object.entries(options).flatMap(([letter, value]) => [`-${letter}`, String(value)]);
    const [program, ...own] = ipmitool;
    const command: Command = [program, ...own, '-I', 'lanplus', '-v', '-E', ...given, ...words];
    // It prefers this variable to IPMI_PASSWORD.
    const withPassword = { ...env, IPMITOOL_PASSWORD: login.password, LC_ALL: 'C' };
    return within(
      task,
      callLimitMs,
      (limited) => attempt(command, { task: limited, env: withPassword, failure: 'infrastructure' }),
      () => complain('bmc-unreachable', `has not answered in ${callLimitMs / 1000} s`),
    );
  }

  private failureOf(stderr: string, words: string[]): Error {
    const { complain, login, privilegeLevel } = this.access;
    const said = plainly(stderr.trim().split('\n').slice(-2).join(' '));
    if (signs.password.test(stderr)) return complain('bmc-login-refused', `refused the password of ${login.user}`);
    if (signs.user.test(stderr)) return complain('bmc-login-refused', `knows no user ${login.user}`);
    if (signs.privilege.test(stderr)) {
      const hint = 'Give the user that level, or end the address with ?privilegelevel=OPERATOR.';
      return complain('bmc-login-refused', `does not take ${login.user} as ${privilegeLevel}`, hint);
    }
    if (signs.silence.test(stderr)) {
      const hint = "Check the host's bmc.address, the route to it over UDP, and that the BMC has IPMI over LAN on.";
      const lasting = complain('bmc-unreachable', 'does not answer', hint);
      return this.suite ? new Setback('failed', lasting) : lasting;
    }
    if (signs.cipher.test(stderr))
      return complain('bmc-unfit', `takes neither cipher suite ${cipherSuites.join(' nor ')}`, 'Turn one of them on.');
    const lasting = complain('bmc-failed', `failed at "${words.join(' ')}": ${said}`);
    if (signs.busy.test(stderr)) return new Setback('busy', lasting);
    return new Setback(this.suite ? 'failed' : 'neverReached', lasting);
  }
}

function raw(...bytes: number[]): string[] {
  return ['raw', ...bytes.map((byte) => `0x${byte.toString(16).padStart(2, '0')}`)];
}
