// Runs slipway's commands, and kills them at seeded moments.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

/** mulberry32 */
export function seeded(seed) {
  let state = seed;
  return () => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
}

/** Most lead a process group of their own. Stopped, slipway can neither reap them nor see them end. */
function killProgramsOf(child) {
  child.kill('SIGSTOP');
  for (const pid of readFileSync(`/proc/${child.pid}/task/${child.pid}/children`, 'utf8').match(/\d+/g) ?? []) {
    for (const target of [-pid, +pid]) {
      try {
        process.kill(target, 'SIGKILL');
      } catch {
        // It leads no group, or has ended.
      }
    }
  }
}

export function killerFor(user, random) {
  const kills = {};
  const story = [];
  const tell = (line) => {
    story.push(line);
    if (process.env.KILLS) console.log(line);
  };

  /** Gives nothing if the command was killed, and else how it ended. */
  async function runFor({ name, args }, milliseconds) {
    // Out of memory, slipway dies alone and its programs run on. A CI job that is cancelled loses those too.
    const withPrograms = random() < 0.5;
    const { child, result, ended } = user.start([...args, '--progress=plain']);
    const began = Date.now();
    const exited = new Promise((resolve) => child.once('exit', (_, signal) => resolve(signal)));
    // Node.js takes a while to start, in which a kill shows little.
    const atWork = random() < 0.9 ? once(child.stderr, 'data') : Promise.resolve();
    const due = atWork.then(() => sleep(milliseconds, 'due', { ref: false }));
    if ((await Promise.race([exited, due])) === 'due' && child.exitCode === null) {
      if (withPrograms) killProgramsOf(child);
      child.kill('SIGKILL');
    }
    const signal = await exited;
    const seconds = ((Date.now() - began) / 1000).toFixed(1);
    if (!signal) {
      tell(`${name}: exit ${child.exitCode} after ${seconds} s`);
      return ended;
    }
    kills[name] = (kills[name] ?? 0) + 1;
    const lastWords = result.stderr.trim().split('\n').at(-1).slice(0, 110);
    tell(`${name}: killed${withPrograms ? ' with its programs' : ''} after ${seconds} s, at "${lastWords}"`);
  }

  function requireDone({ name, isDone }, end) {
    if (end?.code === 0 || (end && isDone?.(end))) return;
    const how = end ? `exited ${end.code}:\n${end.stderr.split('\n').slice(-40).join('\n')}` : 'hung';
    throw new Error(`${story.slice(-12).join('\n')}\n\n${name} ${how}`);
  }

  /** Starts it up to `times` times, and kills it within the `seconds` that it takes. Gives whether it got to its end. */
  async function interrupt(command, times, afterKill) {
    for (let left = times; left > 0; left--) {
      // Early kills pile up on one start, and late ones reach the command's last steps.
      const seconds = random() < 0.5 ? command.seconds : command.seconds / times;
      const end = await runFor(command, random() * seconds * 1000);
      if (end) return !requireDone(command, end);
      await afterKill?.();
    }
    return false;
  }

  const finish = async (command) => requireDone(command, await runFor(command, 600_000));
  return {
    kills,
    total: () => Object.values(kills).reduce((sum, count) => sum + count, 0),
    interrupt,
    finish,
    async interruptAndFinish(command, times, afterKill) {
      if (!(await interrupt(command, times, afterKill))) await finish(command);
    },
  };
}
