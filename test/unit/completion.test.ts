import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Argument, Command, Option } from 'commander';
import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest';
import { complete, completionScript, type ValueSource } from '../../src/cli/completion.ts';

function program(): Command {
  const root = new Command('slipway').option('-v, --verbose').addOption(new Option('--secret').hideHelp());
  root
    .command('create')
    .alias('new')
    .command('cluster')
    .option('-f, --file <file>')
    .option('--tags <tags...>')
    .addOption(new Option('--provider <name>').choices(['embedded', 'docker']));
  root.command('shell <node>').option('-n, --name <name>').option('--no-tty').option('--control-planes [count]');
  root
    .command('load')
    .addArgument(new Argument('<what>').choices(['image', 'archive']))
    .argument('<images...>');
  root.command('__complete', { hidden: true });
  return root;
}

describe('complete', () => {
  const values: ValueSource = async (key) => (key === 'file' ? [] : [`${key}-1`]);

  it.each<[string, string[]]>([
    ['', ['create', 'shell', 'load', 'help']],
    ['-v c', ['create']],
    ['new cl', ['cluster']],
    ['help sh', ['shell']],
    ['unknown ', []],
    ['create cluster -', ['--file', '--tags', '--provider', '--verbose', '--help']],
    ['create cluster --provider ', ['embedded', 'docker']],
    ['create cluster --provider=d', ['--provider=docker']],
    ['create cluster --verbose=', []],
    ['create cluster -vf ', []],
    ['create cluster -f - --p', ['--provider']],
    ['create cluster --tags a ', ['tags-1']],
    ['create cluster --tags a --p', ['--provider']],
    ['shell ', ['node-1']],
    ['shell -n ', ['name-1']],
    ['shell --name load ', ['node-1']],
    ['shell --control-planes ', ['controlPlanes-1']],
    ['shell --control-planes --na', ['--name']],
    ['shell a ', []],
    ['shell -- ', []],
    ['shell -- --', []],
    ['load ', ['image', 'archive']],
    ['load image a b ', ['images-1']],
  ])('completes %j', async (line, expected) => {
    expect(await complete(program(), line.split(' '), values)).toEqual(expected);
  });

  it.each(['-v --name a=b', '--name=a=b --verbose', '-vn a=b', '-vna=b'])('passes on %s', async (typed) => {
    const spy = vi.fn(values);
    await complete(program(), `shell ${typed} --no-tty `.split(' '), spy);
    expect(spy).toHaveBeenCalledExactlyOnceWith('node', { name: 'a=b', verbose: 'true', tty: 'false' });
  });

  it('offers nothing when the look-up fails', async () => {
    expect(await complete(program(), ['shell', ''], () => Promise.reject(new Error('no cluster')))).toEqual([]);
  });
});

describe('the bash script', () => {
  let folder: string;

  beforeAll(() => {
    folder = mkdtempSync(join(tmpdir(), 'slipway-completion-'));
    const standIn = '#!/bin/sh\nprintf "[%s]" "$@" >"$HOME/args"\nprintf %s "$ANSWER"\necho noise >&2\n';
    writeFileSync(join(folder, 'slipway'), standIn, { mode: 0o755 });
  });
  afterAll(() => rmSync(folder, { recursive: true }));

  function bash(commands: string, env: Record<string, string> = {}): string {
    return execFileSync('bash', ['--norc', '-c', `${completionScript('bash')}\n${commands}`], {
      encoding: 'utf8',
      env: { PATH: `${folder}:${process.env.PATH}`, HOME: folder, ...env },
    });
  }

  /** `|` marks the cursor, and `word` is the part that bash would replace. */
  function pressTab(line: string, word: string, answer: string): { args: string; offered: string[] } {
    const output = bash(`_slipway "$PROGRAM" "$WORD" 2>&1; for c in "\${COMPREPLY[@]}"; do echo "$c"; done`, {
      COMP_LINE: line.replace('|', ''),
      COMP_POINT: String(line.indexOf('|')),
      PROGRAM: line.split(' ')[0] ?? '',
      WORD: word,
      ANSWER: answer,
    });
    return { args: readFileSync(join(folder, 'args'), 'utf8'), offered: output.split('\n').slice(0, -1) };
  }

  it.each([
    ['slipway |', '', 'create\nshell\n', '[]', ['create', 'shell']],
    ['~/slipway cr|eate cluster', 'cr', 'create\n', '[cr]', ['create']],
    ['slipway shell --name=d|', 'd', '--name=demo\n', '[shell][--name=d]', ['demo']],
    ['slipway load app:|', '', 'app:1\n', '[load][app:]', ['1']],
    ['slipway -f a\\ b * |', '', '*\n', '[-f][a b][*][]', ['*']],
    ['slipway -f |', '', '\n', '[-f][]', []],
  ])('completes %j', (line, word, answer, args, offered) => {
    expect(pressTab(line, word, answer)).toEqual({ args: `[__complete][--]${args}`, offered });
  });

  it('falls back to file names', () => {
    expect(bash('complete -p slipway')).toBe('complete -o default -F _slipway slipway\n');
  });
});
