import type { Command } from '../../base/process.ts';
import { systemPath } from '../../release/layout.ts';

export function quoteForSh(word: string): string {
  return `'${word.replaceAll("'", "'\\''")}'`;
}

/**
 * The line that makes a login shell run exactly `command`. sshd hands it to whichever shell the user has, and csh
 * and fish quote differently from sh, so all on which they disagree travels in octal, for sh to decode.
 */
export function remoteCommand(command: Command, { sudo }: { sudo: boolean }): string {
  const script = `export PATH=${systemPath}; cd /; umask 022; exec ${command.map(quoteForSh).join(' ')}`;
  const inOctal = (text: string): string =>
    [...Buffer.from(text)].map((byte) => `\\0${byte.toString(8).padStart(3, '0')}`).join('');
  const encoded = script.replace(/[^ -~]|['\\!]/gu, inOctal);
  return `exec ${sudo ? 'sudo -n ' : ''}/bin/sh -c 'eval "$(printf %b "$0")"' '${encoded}'`;
}
