import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { SlipwayError } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import { resourcePath } from '../../base/resources.ts';
import type { BoundPort } from '../host-network.ts';
import type { PortSpec } from '../provider.ts';
import type { RunningSandbox, Sandbox } from './sandbox.ts';

export function areSamePorts(a: readonly PortSpec[], b: readonly PortSpec[]): boolean {
  const fields = ['protocol', 'hostAddress', 'hostPort', 'machineAddress', 'machineIpv6Address', 'machinePort'];
  return JSON.stringify(a, fields) === JSON.stringify(b, fields);
}

/** A socket stays in the network where it was bound, so a process in the sandbox can serve the host's ports. */
export async function startForwarder(
  sandbox: Sandbox,
  running: RunningSandbox,
  bound: readonly BoundPort[],
  task: Task,
): Promise<void> {
  // Our own Node.js starts several times faster than the image's, so it keeps the host's files.
  const forwarder = [process.execPath, resourcePath('forwarder.mjs'), String(bound.length)];
  const command = running.wrap(['NODE_CHANNEL_FD=3', 'setsid', '--fork', ...forwarder], ['net', 'pid']);
  const [program, ...args] = await sandbox.asService('ports', command);
  const child = spawn(program, args, { cwd: '/', detached: true, stdio: ['ignore', 'ignore', 'ignore', 'ipc'] });
  const ended = once(child, 'disconnect').then(() => {
    throw new SlipwayError('forwarder-failed', 'The process that publishes ports ended as it started.');
  });
  const nextMessage = (): Promise<unknown> => Promise.race([ended, once(child, 'message', { signal: task.signal })]);
  try {
    await nextMessage();
    for (const { port, socket } of bound) {
      child.send({ address: port.machineIpv6Address ?? port.machineAddress, port: port.machinePort }, socket);
      await nextMessage();
    }
  } finally {
    if (child.connected) child.disconnect();
  }
}
