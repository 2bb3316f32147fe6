// The README's local examples, taken from the README itself.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { commandsIn, readPage, scriptsIn } from '../../support/manual/pages.ts';
import { readerOf } from '../../support/manual/reader.ts';
import { launcher } from '../../support/user.ts';

const readme = readPage('README.md');

/** Those for the cluster `demo`, with the calls of kubectl among them. */
export const tour: string[][] = scriptsIn(readme)
  .map(({ text }) => commandsIn(text))
  .filter((commands) => commands.some((words) => words.join(' ').includes('--name demo')))
  .flat();

export const verbOf = ([program = '', verb]: string[]) => (program.endsWith('slipway') ? verb : program);

/** `values` stand in for those of the flags that they are named by. A shell gets a command on its standard input. */
export async function runAsWritten(user, words: string[], values: Record<string, string> = {}): Promise<string> {
  const [program = '', ...args] = words.map((word, index) => values[words[index - 1] ?? ''] ?? word);
  if (program !== 'kubectl') {
    expect(program).toMatch(/^(\.\/)?slipway$/);
    return user.onHost([launcher, ...args], { input: verbOf(words) === 'shell' ? 'uname -n\n' : '' });
  }
  const programs = join((await user.json(['get', 'clusters'])).clusters[0].dir, 'provider/kubernetes');
  return user.onHost([
    join(programs, readdirSync(programs)[0] ?? '', 'bin/kubectl'),
    `--cache-dir=${join(user.folder, 'kubectl')}`,
    ...args,
  ]);
}

export const runLibraryExample = (user): Promise<string> => readerOf(user, readme).runProgram();
