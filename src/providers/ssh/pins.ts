import { homedir } from 'node:os';
import type { Task } from '../../base/events.ts';
import { exists, writeAtomically } from '../../base/files.ts';
import { attempt, run } from '../../base/process.ts';
import type { Connection } from './connection.ts';

/**
 * Copies the entries of the user's known hosts that vouched for a host to its pin file. Where none did,
 * as with keys from DNS or from a command, the user's config goes on deciding.
 */
export async function pinHostKey(connection: Connection, task: Task): Promise<void> {
  const { env, route } = connection;
  if (!route.pinFile || (await exists(route.pinFile))) return;
  const config = await run(connection.ssh(['-G']), { task, env, purpose: 'read the SSH config' });
  const setting = (key: string): string | undefined => new RegExp(`^${key} (.*)$`, 'm').exec(config)?.[1];
  const files = [
    ...(route.ssh.knownHostsFile ? [route.ssh.knownHostsFile] : pathsIn(setting('userknownhostsfile'))),
    ...pathsIn(setting('globalknownhostsfile')),
  ];
  const [alias, host = ''] = [setting('hostkeyalias'), setting('hostname')];
  // ssh takes the key of the usual port where another has none.
  for (const name of alias ? [alias] : [`[${host}]:${setting('port')}`, host]) {
    const found = await Promise.all(
      files.map((file) => attempt(['ssh-keygen', '-F', name, '-f', file], { task, env })),
    );
    const entries = found.flatMap(({ stdout }) => stdout.split('\n')).filter((line) => /^[^#\s]/.test(line));
    // The file is this host's alone, so its entries hold whatever address the host has later.
    const pinned = entries.map((line) => `${line.replace(/^(@\S+\s+)?\S+/, '$1*')}\n`);
    if (pinned.some((line) => !line.startsWith('@revoked'))) return writeAtomically(route.pinFile, pinned.join(''));
  }
}

/** `ssh -G` joins them by spaces, which they may hold too. */
function pathsIn(list = ''): string[] {
  return list.split(/ (?=[/~])/).map((path) => path.replace(/^~(?=\/)/, homedir()));
}
