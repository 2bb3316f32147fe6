import { SlipwayError } from '../../base/errors.ts';
import { splitEndpoint } from '../../spec/addresses.ts';
import type { SshSettings } from '../../spec/providers.ts';

/** The first value that ssh reads wins, so these hold whatever the user's config says. */
const fixed = {
  BatchMode: 'yes',
  StrictHostKeyChecking: 'yes',
  NoHostAuthenticationForLocalhost: 'no',
  // These two would write to the user's known hosts.
  UpdateHostKeys: 'no',
  CheckHostIP: 'no',
  ControlMaster: 'no',
  ControlPersist: 'no',
  ClearAllForwardings: 'yes',
  ForwardAgent: 'no',
  ForwardX11: 'no',
  PermitLocalCommand: 'no',
  RemoteCommand: 'none',
  LogLevel: 'ERROR',
  ServerAliveInterval: '10',
  ServerAliveCountMax: '3',
};

/** A file and not flags, as ssh passes nothing else on to the ssh that reaches a jump host. */
export function clientConfig({ configFile, identityFile, knownHostsFile }: SshSettings, learnsInto?: string): string {
  const included = configFile ? [configFile.replace(/[*?[]/g, '[$&]')] : ['~/.ssh/config', '/etc/ssh/ssh_config'];
  return [
    ...(learnsInto
      ? ['StrictHostKeyChecking accept-new', `UserKnownHostsFile ${pathValue(learnsInto)} ~/.ssh/known_hosts`]
      : []),
    ...Object.entries(fixed).map((setting) => setting.join(' ')),
    ...(identityFile ? [`IdentityFile ${pathValue(identityFile)}`, 'IdentitiesOnly yes'] : []),
    ...(knownHostsFile ? [`UserKnownHostsFile ${pathValue(knownHostsFile)}`] : []),
    ...included.map((path) => `Include ${quoted(path)}`),
    // Last, so that a user with a slow link can ask for more.
    'ConnectTimeout 15\n',
  ].join('\n');
}

/** For settings in which ssh expands `%`. */
export function pathValue(path: string): string {
  return quoted(path.replaceAll('%', '%%'));
}

/** ssh has no way to quote a line break, or the `${NAME}` that it expands. */
function quoted(value: string): string {
  if (/\p{Cc}|\$\{/u.test(value)) {
    throw new SlipwayError('invalid-path', `ssh cannot be given the path ${JSON.stringify(value)}.`, {
      kind: 'config',
      hint: 'Use one with no line break, and no dollar sign before a brace.',
    });
  }
  return `"${value.replace(/["\\]/g, '\\$&')}"`;
}

/** ssh's arguments for `[user@]host[:port]`, ending in the host. */
export function destinationArguments(target: string, settings: SshSettings): string[] {
  const at = target.lastIndexOf('@');
  const user = at < 0 ? settings.user : target.slice(0, at);
  const { host, port } = splitEndpoint(target.slice(at + 1));
  return [
    ...(user ? ['-l', user] : []),
    ...(port ? ['-p', String(port)] : []),
    ...(settings.jump ? ['-J', settings.jump] : []),
    '--',
    host,
  ];
}
