import type { Command } from '../../base/process.ts';
import { systemPath } from '../../release/layout.ts';

function quoteForSh(word: string): string {
  return `'${word.replaceAll("'", "'\\''")}'`;
}

/**
 * The line that makes a login shell run exactly `command`. sshd hands it to whichever shell the user has, and csh
 * and fish quote differently from sh, so all on which they disagree travels in octal, for sh to decode.
 * A command outlives an ssh that is killed; by `caller`, owned.sh finds it.
 */
export function remoteCommand(command: Command, { sudo, caller }: { sudo: boolean; caller: string }): string {
  const script = `export PATH=${systemPath} SLIPWAY_CALLER=${quoteForSh(caller)}; cd /; umask 022; exec ${command.map(quoteForSh).join(' ')}`;
  const inOctal = (text: string): string =>
    [...Buffer.from(text)].map((byte) => `\\0${byte.toString(8).padStart(3, '0')}`).join('');
  const encoded = script.replace(/[^ -~]|['\\!]/gu, inOctal);
  return `exec ${sudo ? 'sudo -n ' : ''}/bin/sh -c 'eval "$(printf %b "$0")"' '${encoded}'`;
}
