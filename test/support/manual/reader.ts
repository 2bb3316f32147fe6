// Somebody who follows the manual, and types its lines into a shell.
import { mkdirSync, mkdtempSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { transformSync } from 'esbuild';
import { expect } from 'vitest';
import { stringify } from 'yaml';
import { cacheFolder, fetched } from '../cache.ts';
import { checkout, launcher } from '../user.ts';
import { type Page, scriptsIn } from './pages.ts';

const [version] = await fetched('1.34');
const kubectl = join(cacheFolder, process.arch, `kubernetes-${version}/root/bin/kubectl`);

/** Each as a shell would take it, with its continuations. */
export const linesIn = (page: Page): string[] =>
  scriptsIn(page).flatMap(({ text }) => text.split(/(?<!\\)\n/).filter((line) => /^[^#\s]/.test(line)));

/** They work in a folder of their own, which is also their home, and have `slipway` and `kubectl` on PATH. */
export function readerOf(user, page: Page) {
  const cwd = mkdtempSync(join(user.folder, 'reader-'));
  const bin = join(cwd, '.local/bin');
  const env = { HOME: cwd, SLIPWAY_CACHE: cacheFolder, PATH: `${bin}:${user.env.PATH}` };
  const place = (path: string) => {
    mkdirSync(dirname(join(cwd, path)), { recursive: true });
    return join(cwd, path);
  };
  const write = (path: string, content, mode?) =>
    writeFileSync(place(path), typeof content === 'string' ? content : stringify(content), { mode });
  symlinkSync(launcher, place('.local/bin/slipway'));
  symlinkSync(checkout, place('node_modules/slipway'));
  symlinkSync(join(checkout, 'examples'), place('examples'));
  symlinkSync(kubectl, place('.local/bin/kubectl'));

  const typed = (line: string) => [['bash', '-o', 'pipefail', '-c', line], { cwd, env }];
  const shell = (line: string): Promise<string> => user.onHost(...typed(line));
  return {
    cwd,
    write,
    shell,
    attempt: (line: string) => user.attemptOnHost(...typed(line)),
    /**
     * Runs the page's first line that starts so. `fill` gives values to the words that a reader is to replace.
     * Some pages name a cluster and some take the default, which here serves for both.
     */
    type(start: string, fill: Record<string, string> = {}): Promise<string> {
      const line = linesIn(page).find((one) => one.startsWith(start));
      expect(line, `${page.name} has no line "${start}"`).toBeDefined();
      return shell(
        Object.entries({ '--name demo': '', '--name prod': '', ...fill }).reduce(
          (text, [word, value]) => text.replaceAll(word, value),
          line,
        ),
      );
    },
    /** The page's TypeScript, with more lines after it. */
    runProgram(after = ''): Promise<string> {
      const { text } = page.blocks.find(({ language }) => language === 'ts');
      write('example.mjs', transformSync(text + after, { loader: 'ts', target: 'node20' }).code);
      return shell('node example.mjs');
    },
  };
}
