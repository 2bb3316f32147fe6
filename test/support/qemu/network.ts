// One link in network namespaces of its own, with no way out: a switch, which is .1, and the operator's machine, .2.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { run, start } from '../user.ts';

/** It lasts as long as this process holds the input of its `cat`. */
async function newNamespace() {
  const holder = spawn('unshare', ['--net', 'sh', '-ec', 'ip link set lo up; echo; exec cat']);
  const [code] = await Promise.race([once(holder.stdout, 'data').then(() => [0]), once(holder, 'close')]);
  if (code !== 0) throw new Error('Could not make a network namespace, which takes root.');
  return { holder, enter: ['nsenter', `--net=/proc/${holder.pid}/ns/net`, 'setpriv', '--pdeathsig', 'KILL'] };
}

export async function startLink() {
  const [hub, operator] = [await newNamespace(), await newNamespace()];
  const ip = ({ enter }, lines) => run([...enter, 'ip', '-batch', '-'], { input: `${lines.join('\n')}\n` });
  await ip(hub, [
    'link add bridge0 up type bridge',
    'address add 192.0.2.1/24 dev bridge0',
    'route add 255.255.255.255 dev bridge0',
    `link add operator up master bridge0 type veth peer name eth0 netns ${operator.holder.pid}`,
    'tuntap add tap0 mode tap',
    'link set tap0 up master bridge0',
  ]);
  await ip(operator, ['address add 192.0.2.2/24 dev eth0', 'link set eth0 up']);
  const running = [];
  return {
    /** What to put before a command to run it there. It ends with this process at the latest. */
    atSwitch: hub.enter,
    atOperator: operator.enter,
    /** Starts a server or a guest at the switch, which `stop` ends. */
    startAtSwitch(command) {
      running.push(start([...hub.enter, ...command]));
      return running.at(-1);
    },
    async stop() {
      for (const { child } of running) child.kill('SIGKILL');
      for (const { holder } of [hub, operator]) holder.stdin.end();
      await Promise.all(running.map(({ ended }) => ended));
    },
  };
}
