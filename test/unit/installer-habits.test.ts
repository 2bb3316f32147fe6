import { Command } from 'commander';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { addDiagnoseCommands } from '../../src/cli/commands/diagnose.ts';
import { addInstallConfigCommands } from '../../src/cli/commands/install-config.ts';
import { addLifecycleCommands } from '../../src/cli/commands/lifecycle.ts';
import { addWaitCommands } from '../../src/cli/commands/waits.ts';
import { addInstallerHabits } from '../../src/cli/installer-habits.ts';
import { useScratch } from './spec-helpers.ts';

const scratch = useScratch();
const start = process.cwd();
beforeAll(async () => {
  await scratch.write('', 'install-config.yaml');
  process.chdir(scratch.path(''));
});
afterAll(() => process.chdir(start));

/** The error, or else the flags that the command's action would get. */
function outcomeOf(line) {
  const program = new Command()
    .enablePositionalOptions()
    .exitOverride()
    .configureOutput({ writeErr() {} });
  const adders = [addLifecycleCommands, addInstallConfigCommands, addWaitCommands, addDiagnoseCommands];
  for (const add of [...adders, addInstallerHabits]) add(program);
  program.hook('preAction', (_, command) => Promise.reject(command.optsWithGlobals()));
  return program.parseAsync(line.split(' '), { from: 'user' }).catch((outcome) => outcome);
}

test.each([
  'destroy cluster',
  'delete cluster --yes',
  'destroy bootstrap',
  'wait-for bootstrap-complete',
  'wait-for install-complete',
  'gather',
  'gather bootstrap',
  'analyze',
])('beside an install-config.yaml, %s stops', async (line) => {
  expect(await outcomeOf(line)).toMatchObject({ code: 'cluster-not-named', hint: expect.stringContaining('--dir .') });
});

test.each([
  ['destroy --dir . cluster', { dir: '.' }],
  ['delete cluster --name slipway', { name: 'slipway' }],
  ['wait-for --dir a --log-level debug install-complete', { dir: 'a', verbose: true }],
  ['gather --name a bootstrap', { name: 'a' }],
  ['analyze a.tar.gz', { output: 'text' }],
  ['analyze --file a.tar.gz', { file: 'a.tar.gz' }],
  ['create --dir a install-config --name b', { dir: 'a', name: 'b' }],
  ['--dir a analyze --name b', { code: 'commander.error' }],
])('%s gives %j', async (line, outcome) => {
  expect(await outcomeOf(line)).toMatchObject(outcome);
});
