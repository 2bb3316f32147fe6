// What the manual shows must work. test/cluster/manual.test.ts and life.test.ts type its commands.
import { existsSync, readFileSync } from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { Command, CommanderError } from 'commander';
import ts from 'typescript';
import { describe, expect, test, vi } from 'vitest';
import { parse } from 'yaml';
import { aksEngineNames, defineAksEngine } from '../../src/cli/aks-engine/program.ts';
import { forCommander } from '../../src/cli/go-flags.ts';
import { defineKind } from '../../src/cli/kind/program.ts';
import { slipwayProgram } from '../../src/cli/program.ts';
import { planCluster } from '../../src/operations/apply/plan.ts';
import { slipwaySchema } from '../../src/spec/formats/slipway.ts';
import { inspectConfig } from '../../src/spec/load.ts';
import { anchorOf } from '../support/manual/markdown.ts';
import { commandsIn, filesIn, filesNamedIn, placeIn, readPages, root, scriptsIn } from '../support/manual/pages.ts';
import { useScratch } from './spec-helpers.ts';

vi.mock('../../src/base/resources.ts', () => import('../support/built-resources.ts'));

const scratch = useScratch();
const pages = readPages();
const blocksIn = (...languages: string[]) =>
  pages.flatMap(({ blocks }) => blocks).filter(({ language }) => languages.includes(language));

describe('configs', () => {
  const documents = blocksIn('yaml', 'json').map((block) => ({ ...block, value: parse(block.text) }));
  const isWhole = ({ apiVersion, baseDomain }) =>
    /^(slipway|kind\.|vlabs)/.test(apiVersion) || (apiVersion && baseDomain);
  const whole = [
    ...documents.filter(({ value }) => isWhole(value)),
    ...filesIn('examples', /\.(yaml|json)$/).map((path) => ({ place: relative(root, path), path })),
  ];
  const parts = documents.filter(({ value }) => Object.keys(value).every((key) => key in slipwaySchema.shape));

  test('are found', () => {
    expect(whole.length).toBeGreaterThan(15);
    expect(parts.length).toBeGreaterThan(whole.length / 2);
  });

  test.each(whole)('$place is valid, and plans offline', async ({ text, path }) => {
    const file = path ?? (await scratch.write(text));
    for (const name of filesNamedIn(text ?? '')) await scratch.write('', name);
    expect((await inspectConfig({ file })).problems).toEqual([]);
    const env = {
      SLIPWAY_HOME: scratch.path('home'),
      SLIPWAY_CACHE: scratch.path('cache'),
      SLIPWAY_OFFLINE: '1',
      SLIPWAY_PROVIDER: 'embedded',
    };
    const { changes } = await planCluster({ config: file, env });
    expect(changes.filter(({ type }) => type === 'machine')).not.toEqual([]);
  });

  test.each(parts.filter(({ value }) => !isWhole(value)))('$place has only fields that exist', async ({ value }) => {
    const { problems } = await inspectConfig({ config: value });
    expect(problems.filter(({ code }) => ['unknown-field', 'wrong-type', 'invalid-value'].includes(code))).toEqual([]);
  });
});

describe('commands', () => {
  const programs = ['slipway', 'kind', ...aksEngineNames];

  /** Parses them as the program would, and stops before it acts. */
  async function faultIn([program = '', ...args]: string[]): Promise<CommanderError | undefined> {
    const name = basename(program);
    if (name === 'slipway' && programs.includes(args[0] ?? '')) return faultIn(args);
    const command =
      name === 'slipway' ? slipwayProgram('0') : (name === 'kind' ? defineKind : defineAksEngine)(new Command(name));
    const silence = (one: Command) =>
      one
        .exitOverride()
        .configureOutput({ writeOut() {}, writeErr() {} })
        .commands.forEach(silence);
    silence(command);
    const parsed = new CommanderError(0, 'parsed', '');
    command.hook('preAction', (_, leaf) => {
      if (name === 'kind' && leaf.commands.length > 0) leaf.error('no such command');
      throw parsed;
    });
    // --bundle sets it.
    vi.stubEnv('SLIPWAY_BUNDLE', '');
    const error = await command
      .parseAsync(name === 'kind' ? forCommander(args, command) : args, { from: 'user' })
      .catch((error) => error);
    vi.unstubAllEnvs();
    return error.exitCode === 0 ? undefined : error;
  }

  async function faultsIn(scripts: { place: string; text: string }[], isExcused = (_: CommanderError) => false) {
    const found = scripts.flatMap(({ place, text }) =>
      commandsIn(text)
        .filter(([program = '']) => programs.includes(basename(program)))
        .map((words) => ({ place, words })),
    );
    expect(found.length).toBeGreaterThan(50);
    const faults: string[] = [];
    for (const { place, words } of found) {
      const fault = await faultIn(words);
      if (fault && !isExcused(fault)) faults.push(`${place}: ${words.join(' ')}: ${fault.message}`);
    }
    return faults;
  }

  test('a wrong one would be noticed', async () => {
    for (const line of [
      'slipway creat cluster',
      'slipway check --fast',
      'slipway scale --pool a',
      'kind get pods',
      'slipway aks-engine deploy -z',
    ])
      expect(await faultIn(line.split(' ')), line).toBeInstanceOf(CommanderError);
  });

  test('each in a code block parses', async () => {
    expect(await faultsIn(pages.flatMap(scriptsIn))).toEqual([]);
  });

  test('each in the text names commands and flags that exist', async () => {
    const spans = pages.flatMap(({ name, prose }) =>
      [...prose.matchAll(/`(slipway [^`]+)`/g)]
        .filter(([, text = '']) => !/\.\.\.|COMMAND/.test(text))
        .map(({ 1: text = '', index }) => ({ place: placeIn(name, prose, index), text: text.replace(/\s+/g, ' ') })),
    );
    expect(await faultsIn(spans, ({ code }) => !/unknown|excess/.test(code))).toEqual([]);
  });
});

test('the TypeScript compiles against the public API', async () => {
  // The lint holds that report to the source, and it is far less to read.
  const api = /```ts\n(.*)```/s.exec(readFileSync(join(root, 'docs/slipway.api.md'), 'utf8'))?.[1] ?? '';
  const files = await Promise.all(
    blocksIn('ts').map(({ place, text }) => scratch.write(text, `${place.replace(/\W/g, '-')}.mts`)),
  );
  expect(files.length).toBeGreaterThan(2);
  const program = ts.createProgram(files, {
    strict: true,
    target: ts.ScriptTarget.ES2023,
    module: ts.ModuleKind.NodeNext,
    lib: ['lib.es2023.d.ts', 'lib.esnext.disposable.d.ts'],
    types: ['node'],
    typeRoots: [join(root, 'node_modules/@types')],
    paths: { slipway: [await scratch.write(api, 'slipway.d.mts')] },
  });
  const faults = files.flatMap((file) => {
    const source = program.getSourceFile(file);
    return [...program.getSyntacticDiagnostics(source), ...program.getSemanticDiagnostics(source)].map(
      ({ messageText }) => `${basename(file)}: ${ts.flattenDiagnosticMessageText(messageText, ' ')}`,
    );
  });
  expect(faults).toEqual([]);
});

describe('links', () => {
  const anchors = new Map(
    pages.map(({ name, prose }) => [
      name,
      [...prose.matchAll(/^#+ (.*)/gm)].map(([, heading = '']) => anchorOf(heading)),
    ]),
  );
  const links = pages.flatMap(({ name, prose }) =>
    [...prose.matchAll(/\]\((?!\w+:)([^)#\s]*)(?:#([^)\s]*))?\)/g)].map(({ 1: path = '', 2: anchor, index }) => ({
      place: placeIn(name, prose, index),
      from: name,
      target: path ? join(dirname(name), path) : name,
      anchor,
    })),
  );

  test('each leads to a file, and to a heading in it', () => {
    expect(links.length).toBeGreaterThan(pages.length);
    const broken = links.filter(({ target, anchor }) =>
      anchor === undefined ? !existsSync(join(root, target)) : !anchors.get(target)?.includes(anchor),
    );
    expect(broken.map(({ place, target, anchor = '' }) => `${place}: ${target}#${anchor}`)).toEqual([]);
  });

  test('every page can be reached from the README', () => {
    const reached = new Set(['README.md']);
    for (const name of reached) for (const { from, target } of links) if (from === name) reached.add(target);
    expect(pages.map(({ name }) => name).filter((name) => !reached.has(name))).toEqual([]);
  });

  test('each page and test that the manual or the source names exists', () => {
    const texts = [
      ...pages.map(({ name, prose }) => [name, prose]),
      ...filesIn('src', /\.(ts|sh)$/).map((path) => [relative(root, path), readFileSync(path, 'utf8')]),
    ];
    const named = texts.flatMap(([name, text = '']) =>
      [...text.matchAll(/(?<![\w/])(?:docs\/[\w-]+\.md|(?:test|src|examples)\/[\w/.-]+\.(?:ts|sh|yaml|json))\b/g)].map(
        ([path]) => ({ name, path }),
      ),
    );
    expect(named.filter(({ path }) => !existsSync(join(root, path)))).toEqual([]);
  });
});
