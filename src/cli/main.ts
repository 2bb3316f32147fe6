import { basename } from 'node:path';
import { Command, CommanderError } from 'commander';
import { exitCodes, namingFullDisk, SlipwayError } from '../base/errors.ts';
import { aksEngineNames, runAksEngine } from './aks-engine/program.ts';
import { runKind } from './kind/program.ts';
import { Reported } from './operation.ts';
import { errorText } from './output.ts';
import { slipwayProgram } from './program.ts';
import { guardStandardStreams } from './standard-streams.ts';
import { ownVersion } from './version.ts';

guardStandardStreams();

// What fails in a callback reaches no caller. Locks end with the process, and the next run carries on.
process.on('uncaughtException', (error) => {
  fail(error);
  process.exit();
});

// Node would call it a success if nothing were left to wait for, and the command had not ended.
const stall = (): void => fail(new Error('The command stopped before it was done.'));
process.once('beforeExit', stall);
void run()
  .catch(fail)
  .finally(() => process.off('beforeExit', stall));

async function run(): Promise<void> {
  const [, startedAs = '', ...args] = process.argv;
  const isLink = ['kind', ...aksEngineNames].includes(basename(startedAs));
  const [tool = '', ...toolArgs] = isLink ? [basename(startedAs), ...args] : args;
  if (aksEngineNames.includes(tool)) await runAksEngine(new Command(tool), toolArgs);
  else if (tool !== 'kind') await runSlipway(args);
  else if ((await runKind(new Command('kind'), toolArgs)) !== 0) process.exitCode = exitCodes.other;
}

async function runSlipway(args: string[]): Promise<void> {
  if (args.join(' ') === '--version') return void process.stdout.write(`${ownVersion()}\n`);
  // commander's own help reads only the first word of a command.
  const words = args[0] === 'help' && args.length > 2 ? [...args.slice(1), '--help'] : args;
  await slipwayProgram(ownVersion(), args[0]).parseAsync(words, { from: 'user' });
}

function fail(error: unknown): void {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : exitCodes.usage;
  } else if (error instanceof Reported) {
    process.exitCode = error.exitCode;
  } else {
    process.stderr.write(errorText(namingFullDisk(error)));
    process.exitCode = error instanceof SlipwayError ? error.exitCode : exitCodes.other;
  }
}
