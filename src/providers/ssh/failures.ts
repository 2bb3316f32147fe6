import { SlipwayError } from '../../base/errors.ts';

export function sshError(code: string, message: string, hint: string): SlipwayError {
  return new SlipwayError(code, message, { kind: 'infrastructure', hint });
}

/** Why a login failed, from what ssh said. `pinFile` has the host's key, if it is pinned. */
export function loginFailure(target: string, said: string, pinFile: string | undefined): SlipwayError {
  const lines = said.split(/\r?\n/).filter((line) => line.trim());
  // The host that ssh names may be a jump host.
  const changed = /Host key for (\S+) has changed/i.exec(said)?.[1];
  const unknown = /host key is known for (\S+)/.exec(said)?.[1];
  if (changed) {
    const offered = /SHA256:[\w+/]+/.exec(said)?.[0] ?? 'another';
    const file = unescaped(/Offending \S+ key in (.+):\d+/.exec(said)?.[1] ?? '');
    const remedy = `run "ssh-keygen -R '${changed}'${file ? ` -f '${file}'` : ''}"`;
    return sshError(
      'ssh-host-key',
      `The host key of ${changed} has changed: it now offers ${offered}.`,
      `Someone may stand between you and it. If you know why it changed, ${file && file === pinFile ? `remove ${file}` : remedy}, and add the new key to your known hosts.`,
    );
  }
  if (unknown) {
    return sshError(
      'ssh-host-key',
      `The host key of ${unknown} is not known.`,
      'Log in once with ssh and compare the fingerprint, or name a file that has the key in provider.ssh.knownHostsFile.',
    );
  }
  if (/Host key verification failed/.test(said)) {
    const reason = lines.filter((line) => !line.startsWith('@')).join(' ');
    return sshError('ssh-host-key', `The host key of ${target} was refused: ${reason}`, 'Look at your known hosts.');
  }
  const denial = lines.find((line) => /Permission denied \(|Too many authentication failures/.test(line));
  if (denial) {
    const unusable = lines.filter((line) => /^(Load key|no such identity)/.test(line));
    return sshError(
      'ssh-key-rejected',
      `${target} accepted none of your SSH keys: ${[...unusable, denial].join('; ')}`,
      'Check the user, and load the key with ssh-add or name it in provider.ssh.identityFile. slipway cannot ask for a password or passphrase.',
    );
  }
  return sshError(
    'ssh-unreachable',
    `Could not log in to ${target}: ${lines.slice(-3).join('; ') || 'it gave no answer'}`,
    'Check that the host is up, and that ssh reaches it with no question asked.',
  );
}

/** Whether a server hung up before it had said a word. */
export function wasTurnedAway(error: unknown): boolean {
  if (!(error instanceof SlipwayError) || error.code !== 'ssh-unreachable') return false;
  return /_exchange_identification/.test(error.message) && !/connect to host|forwarding|resolve/.test(error.message);
}

export function noisyLogin(target: string, noise: string): SlipwayError {
  return sshError(
    'ssh-noisy-login',
    `The login shell on ${target} prints ${JSON.stringify(noise.slice(0, 80))}, which would spoil what commands give.`,
    "Make the shell's start-up files print only when there is a terminal.",
  );
}

export function clientMissing(): SlipwayError {
  return new SlipwayError('program-missing', 'ssh is not installed, or not on PATH.', {
    kind: 'infrastructure',
    hint: "Install OpenSSH's client.",
  });
}

/** ssh writes the bytes of a path that are not ASCII in octal. */
function unescaped(path: string): string {
  return path.replace(/(\\[0-7]{3})+/g, (escapes) =>
    Buffer.from(
      escapes
        .split('\\')
        .slice(1)
        .map((octal) => Number.parseInt(octal, 8)),
    ).toString(),
  );
}
