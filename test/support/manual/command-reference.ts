import { type Argument, Command, Help, type Option } from 'commander';
import { withChecks, withDrain } from '../../../src/cli/check-options.ts';
import { acceptBundle } from '../../../src/cli/commands/bundle.ts';
import { withOutput, withOverrides, withProgress, withSelector } from '../../../src/cli/options.ts';
import { slipwayProgram } from '../../../src/cli/program.ts';
import { anchorOf, code, generated, page, sentence, table } from './markdown.ts';

/** Flags that many commands have are listed once. */
const sharedFlags: [heading: string, add: (command: Command) => unknown][] = [
  ['Which cluster', withSelector],
  ['Overrides of the config', withOverrides],
  ['Workload checks', withChecks],
  ['Drains', withDrain],
  ['Progress', withProgress],
  ['Output', withOutput],
  ['Bundle', acceptBundle],
];

/** The page that tells more of a command, or of all below it. */
const pages: Record<string, string> = {
  'create cluster': 'commands.md#creating',
  'create install-config': 'wizard.md',
  'create manifests': 'stages.md',
  'create ignition-configs': 'boot.md',
  'create single-node-ignition-config': 'boot.md',
  'create cloud-init': 'boot.md',
  'create permissions-policy': 'permissions.md',
  'create join-command': 'networking.md#adding-a-node-with-kubeadm',
  'create bundle': 'bundles.md',
  'delete cluster': 'commands.md#deleting',
  'destroy bootstrap': 'waits.md#destroy-bootstrap',
  'wait-for': 'waits.md',
  fetch: 'sources.md',
  validate: 'config.md',
  convert: 'config.md',
  plan: 'changes.md',
  graph: 'stages.md#the-graph',
  load: 'commands.md#loading-images',
  stop: 'stop-and-start.md',
  start: 'stop-and-start.md',
  apply: 'changes.md',
  scale: 'changes.md',
  replace: 'changes.md',
  reboot: 'changes.md',
  upgrade: 'upgrades.md',
  rollback: 'upgrades.md#undo',
  snapshot: 'snapshots.md',
  'rotate-certs': 'certificates.md',
  doctor: 'diagnosis.md',
  gather: 'diagnosis.md#the-log-bundle',
  analyze: 'diagnosis.md#the-log-bundle',
  kind: 'kind.md',
  'aks-engine': 'aks-engine.md',
};

const help = new Help();

const wordsOf = (command: Command): string[] => (command.parent ? [...wordsOf(command.parent), command.name()] : []);

const subcommandsOf = (command: Command): Command[] =>
  help.visibleCommands(command).filter((one) => one.name() !== 'help');

const optionsOf = (command: Command): Option[] => command.options.filter((option) => !option.hidden);

function rowOf(part: Option | Argument): string[] {
  const isOption = 'flags' in part;
  const name = isOption ? part.flags : part.name();
  if (!part.description) throw new Error(`${name} has no help text`);
  const byDefault = part.defaultValueDescription ?? part.defaultValue;
  const notes = [
    sentence(part.description.replace(/^(?!kubectl)[a-z](?![\w-]*[A-Z-])/, (letter) => letter.toUpperCase())),
    part.argChoices && `One of ${part.argChoices.map(code).join(', ')}.`,
    byDefault !== undefined && `Default: ${code(byDefault)}.`,
    isOption && part.mandatory && '**Required.**',
  ];
  return [code(name), notes.filter(Boolean).join(' ')];
}

const shared = sharedFlags.map(([heading, add]) => {
  const holder = new Command();
  add(holder);
  return { heading, rows: optionsOf(holder).map(rowOf) };
});

function flagsOf(command: Command): string[] {
  const all = [...command.registeredArguments.filter((one) => one.description), ...optionsOf(command)].map(rowOf);
  const holds = (rows: string[][], row: string[]) => rows.some((other) => other.join() === row.join());
  const taken = shared.filter(({ rows }) => rows.every((row) => holds(all, row)));
  const own = all.filter((row) => !taken.some(({ rows }) => holds(rows, row)));
  const links = taken.map(({ heading }) => `[${heading.toLowerCase()}](#${anchorOf(heading)})`);
  return [
    own.length > 0 ? table(['Takes', 'Meaning'], own) : '',
    links.length > 0 ? `Shared flags: ${links.join(', ')}.` : '',
  ];
}

/** `seen` has the commands so far by their flags, so that one with another's only points there. */
function sectionsOf(command: Command, seen: Map<string, string>): string[] {
  const words = wordsOf(command);
  const [name, below] = [words.join(' '), subcommandsOf(command)];
  const inner = () => below.flatMap((one) => sectionsOf(one, seen));
  if (below.length > 0 && optionsOf(command).length === 0) return inner();
  if (!command.description()) throw new Error(`${name} has no help text`);

  const flags = flagsOf(command);
  const twin = (flags[0] ?? '').split('\n').length > 4 ? seen.get(flags.join()) : undefined;
  if (!twin) seen.set(flags.join(), name);
  const operands = command.registeredArguments.map((one) => {
    const word = one.name() + (one.variadic ? '...' : '');
    return one.required ? `<${word}>` : `[${word}]`;
  });
  const isFrontEnd = ['kind', 'aks-engine'].includes(words[0] ?? '');
  const more = pages[name] ?? (isFrontEnd ? undefined : pages[words[0] ?? '']);
  const summary = [
    operands.length > 0 && below.length === 0 && `${code(['slipway', name, ...operands].join(' '))}:`,
    sentence(command.description()),
    more && `[More](${more}).`,
  ];
  return [
    `### ${name}`,
    summary.filter(Boolean).join(' '),
    ...(twin ? [`It takes what [${twin}](#${anchorOf(twin)}) does.`] : flags),
    ...inner(),
  ];
}

export function commandReference(): string {
  const program = slipwayProgram('0');
  const verbs = program.createHelp().visibleCommands(program);
  const headings = [...new Set(verbs.map((verb) => verb.helpGroup()))];
  const seen = new Map<string, string>();
  const chapters = headings.map((heading) => ({
    title: heading.replace(/:$/, ''),
    blocks: verbs
      .filter((verb) => verb.helpGroup() === heading && verb.name() !== 'help')
      .flatMap((verb) => sectionsOf(verb, seen)),
  }));
  const linksIn = (blocks: string[]) =>
    blocks
      .flatMap((block) => /^### (?!kind |aks-engine )(.*)/.exec(block)?.[1] ?? [])
      .map((name) => `[${name}](#${anchorOf(name)})`);
  return page(
    '# Command reference',
    'Every command and flag, as `slipway help COMMAND` shows them. [Using the command line](commands.md) has the JSON results,\nexit codes and variables.',
    generated,
    table(
      ['For', 'Commands'],
      chapters.map(({ title, blocks }) => [title, linksIn(blocks).join(', ')]),
    ),
    ...chapters.flatMap(({ title, blocks }) => [`## ${title}`, ...blocks]),
    '## Shared flags',
    ...shared.flatMap(({ heading, rows }) => [`### ${heading}`, table(['Flag', 'Meaning'], rows)]),
  );
}
