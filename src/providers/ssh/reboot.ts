import { messageOf } from '../../base/errors.ts';
import { type Task, timeLimit } from '../../base/events.ts';
import { run } from '../../base/process.ts';
import { Pending, waitFor } from '../../base/wait.ts';
import type { Machine } from '../provider.ts';

/** Containers share their host's boot_id, so the start of the first process counts too. */
const bootMark = "cat /proc/sys/kernel/random/boot_id && cut -d ' ' -f 22 /proc/1/stat";

/** A connection to a host that has gone down may stay silent for long. */
const answerWithinMs = 10_000;

interface Way {
  /** For messages. */
  target: string;
  open(): Promise<Machine>;
  leave(): Promise<void>;
}

/** Has a host reboot, and waits until it takes logins in its next boot. */
export async function reboot({ target, open, leave }: Way, task: Task): Promise<Machine> {
  const markOf = (machine: Machine, signal: AbortSignal): Promise<string> =>
    run(machine.wrap(['sh', '-c', bootMark]), {
      task: { ...task, signal },
      env: machine.env,
      purpose: `ask ${target}`,
    });
  const old = await open();
  const before = await markOf(old, task.signal);
  // Through a timer, so that the answer gets out before sshd ends.
  const timer = ['--on-active=1', '--timer-property=AccuracySec=100ms'];
  const command = old.wrap(['systemd-run', '--quiet', ...timer, 'systemctl', 'reboot']);
  await run(command, { task, env: old.env, purpose: `reboot ${target}` });

  const probe = async (): Promise<Machine | Pending> => {
    try {
      const machine = await open();
      const mark = await markOf(machine, timeLimit(answerWithinMs, task.signal));
      return mark === before ? new Pending(`${target} to go down`) : machine;
    } catch (error) {
      task.signal.throwIfAborted();
      await leave();
      return new Pending(`${target} to come back (${messageOf(error).split('\n')[0]})`);
    }
  };
  return waitFor(task, probe, 1000);
}
