import { type Command, InvalidArgumentError, Option } from 'commander';
import { type ProgressMode, progressModes } from './progress/renderer.ts';

export interface SelectorFlags {
  name?: string;
  dir?: string;
}

export interface OutputFlags {
  output: 'text' | 'json';
}

export interface ProgressFlags {
  progress: ProgressMode;
  verbose?: boolean;
  timeout?: number;
}

export interface OverrideFlags {
  name?: string;
  provider?: string;
  kubernetes?: string;
  controlPlanes?: number;
  workers?: number;
  kernelAccess?: boolean;
  simulateDevices?: boolean;
  set?: string[];
}

export interface ConfigFlags extends OverrideFlags {
  file?: string;
  dir?: string;
}

const selecting = new WeakSet<Command>();

/** Whether `--name` and `--dir` are two ways to pick a cluster, so that only one may be given. */
export function hasSelector(command: Command): boolean {
  return selecting.has(command);
}

export function withSelector(command: Command): Command {
  selecting.add(command);
  return command
    .addOption(new Option('--name <name>', 'the cluster (default: "slipway")').conflicts('dir'))
    .option('--dir <folder>', "the cluster's folder, in place of its name");
}

export interface ExaminedFlags extends SelectorFlags {
  apiModel?: string;
  kubeconfig?: string;
}

/** For a command that also takes a cluster that aks-engine made. */
export function withExamined(command: Command): Command {
  return withSelector(command)
    .addOption(
      new Option('--api-model <file>', "an aks-engine cluster's apimodel.json, in place of its folder").conflicts([
        'name',
        'dir',
      ]),
    )
    .option('--kubeconfig <file>', 'that of a cluster that aks-engine made, if none is beside its apimodel.json');
}

export function withOutput(command: Command): Command {
  return command.addOption(
    new Option('-o, --output <format>', 'how to print the result').choices(['text', 'json']).default('text'),
  );
}

export function logLevelOption(): Option {
  return new Option('--log-level <level>', 'debug is --verbose; warn and error hide the steps').choices([
    'debug',
    'info',
    'warn',
    'error',
  ]);
}

export function withProgress(command: Command): Command {
  return command
    .addOption(
      new Option('--progress <mode>', 'how to show steps on standard error').choices(progressModes).default('auto'),
    )
    .option('-v, --verbose', 'show each command that is run')
    .addOption(logLevelOption());
}

const forChanges = '10m for each step; 30m in a cloud; 60m on vSphere and bare metal';

export function withTimeout(command: Command, fallback = forChanges): Command {
  return command.option(
    '--timeout <duration>',
    `give up after this long, such as 90s or 1h30m (default: ${fallback})`,
    parseDuration,
  );
}

export function setOption(example = 'pools[0].count=3'): Option {
  return new Option('--set <key=value,...>', `change fields of the config, as in ${example}`).argParser(
    (text, earlier: string[] = []) => [...earlier, text],
  );
}

export function fileOption(): Option {
  return new Option(
    '-f, --file <file>',
    "a config of slipway's, kind's, aks-engine's or openshift-install's; - reads standard input",
  );
}

export function withOverrides(command: Command): Command {
  return command
    .option('--name <name>', 'the cluster\'s name (default: the config\'s, or "slipway")')
    .option('--provider <provider>', 'what makes the machines; docker, podman or embedded rehearses any config here')
    .option('--kubernetes <version>', 'a minor such as 1.34, or an exact version')
    .option('--control-planes <count>', 'how many control planes: 1, 3 or 5', parseCount)
    .option('--workers <count>', 'how many nodes the first pool has; adds a pool "worker" if there is none', parseCount)
    .addOption(setOption())
    .option('--simulate-devices', 'give local nodes stand-ins for their GPUs and SGX')
    .option('--kernel-access', "let nodes use the host's kernel as eBPF networks need (or SLIPWAY_KERNEL_ACCESS=1)");
}

/** What `create cluster` and every stage on the way to it take. */
export function withConfig(command: Command): Command {
  return withOverrides(command.addOption(fileOption())).option(
    '--dir <folder>',
    "keep the cluster's files in this folder, and read its install-config.yaml",
  );
}

export function overridesIn(flags: OverrideFlags, env: NodeJS.ProcessEnv = process.env): OverrideFlags {
  const { name, provider, kubernetes, controlPlanes, workers, simulateDevices, set } = flags;
  const byVariable = !['', '0', 'false', 'no'].includes((env.SLIPWAY_KERNEL_ACCESS ?? '').toLowerCase());
  // Unless asked for, the config decides.
  const kernelAccess = flags.kernelAccess || byVariable || undefined;
  return { name, provider, kubernetes, controlPlanes, workers, kernelAccess, simulateDevices, set };
}

/** For a flag that takes `a,b` and may be repeated. */
export function collectList(text: string, earlier: string[] = []): string[] {
  return [...earlier, ...text.split(',').filter(Boolean)];
}

export function parseCount(text: string): number {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError('Give a whole number.');
  return Number(text);
}

const unitMs: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };

/** As Go writes durations; a bare number is seconds. */
export function parseDuration(text: string): number {
  const withUnit = /^[\d.]+$/.test(text) ? `${text}s` : text;
  const parts = [...withUnit.matchAll(/(\d+(?:\.\d+)?)(ms|s|m|h)/gy)];
  const total = parts.reduce((sum, [, amount, unit = '']) => sum + Number(amount) * (unitMs[unit] ?? 0), 0);
  if (parts.map(([part]) => part).join('') !== withUnit || total <= 0) {
    throw new InvalidArgumentError('Give a duration above zero, such as 90s, 5m or 1h30m.');
  }
  return total;
}
