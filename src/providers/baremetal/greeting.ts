// A host that slipway installed names its cluster in the first line of its sshd, which takes no key to read.
import { connect } from 'node:net';
import { type Task, timeLimit } from '../../base/events.ts';

const limitMs = 3000;
const longestLine = 255;

/** For `Guest.appended`. An sshd that does not read that folder goes without the mark. */
export function markFor(clusterId: string): Record<string, string> {
  return { '/etc/ssh/sshd_config.d/50-slipway.conf': `VersionAddendum slipway/${clusterId}\n` };
}

export interface Greeting {
  clusterId: string | undefined;
}

/** Nothing if no sshd answers there. */
export async function greetingAt(address: string | undefined, task: Task, port = 22): Promise<Greeting | undefined> {
  if (!address) return undefined;
  const signal = timeLimit(limitMs, task.signal);
  const line = await new Promise<string>((resolve) => {
    let text = '';
    const socket = connect({ host: address, port, signal }).setEncoding('latin1');
    socket.on('error', () => {}).on('close', () => resolve(text));
    socket.on('data', (more: string) => {
      text += more;
      if (text.includes('\n') || text.length > longestLine) socket.destroy();
    });
  });
  task.signal.throwIfAborted();
  return line.startsWith('SSH-') ? { clusterId: /^.* slipway\/([\w.-]+)\r?\n/.exec(line)?.[1] } : undefined;
}
