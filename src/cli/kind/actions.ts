import { mkdtemp } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { messageOf, SlipwayError } from '../../base/errors.ts';
import { settingsFrom } from '../../base/settings.ts';
import { finishAll } from '../../base/wait.ts';
import { shellWord } from '../../base/words.ts';
import type { WaitOptions } from '../../operations/api.ts';
import {
  existingClusters,
  findCluster,
  findClusters,
  type KindCluster,
  leftAlone,
} from '../../operations/kind/clusters.ts';
import { deleteKindCluster } from '../../operations/kind/delete.ts';
import * as kubeconfigs from '../../operations/kind/kubeconfig.ts';
import { loadIntoKindCluster } from '../../operations/kind/load.ts';
import * as logs from '../../operations/kind/logs.ts';
import type { LoadRequest } from '../../operations/load/load.ts';
import { showing } from '../operation.ts';
import { overridesIn } from '../options.ts';
import { printable, problemLine } from '../output.ts';
import type { ProgressMode } from '../progress/renderer.ts';
import { givenName } from './arguments.ts';
import { versionLine } from './version.ts';

interface Flags {
  quiet?: boolean;
  verbosity?: number;
  name?: string;
  config?: string;
  image?: string;
  retain?: boolean;
  wait?: number;
  kubeconfig?: string;
  internal?: boolean;
  all?: boolean;
  allClusters?: boolean;
  nodes?: string[];
}

const settings = settingsFrom();

export async function createCluster(flags: Flags): Promise<void> {
  const { planCluster, createPlanned } = await import('../../operations/kind/create.ts');
  const { config, image, kubeconfig, retain, wait = 0 } = flags;
  const { name, kernelAccess } = overridesIn({ name: givenName(flags, settings.env) });
  const failure = failedTo('create cluster');
  const plan = await planCluster({ config, image, name, kernelAccess }, settings).catch(failure);
  say(flags, ...plan.warnings.map(problemLine), `Creating cluster "${plan.spec.name}" ...`);

  let hasContext = true;
  await show(flags, 'auto', ({ onEvent, signal }) => {
    const listener: WaitOptions['onEvent'] = (event) => {
      if (event.type === 'warning' && event.code === 'kubeconfig-not-merged') hasContext = false;
      onEvent?.(event);
    };
    return createPlanned(plan, { kubeconfig, retain, waitMs: wait, signal, onEvent: listener }, settings);
  }).catch(failure);
  if (!hasContext) return;
  const context = `kind-${plan.spec.name}`;
  const sample = `kubectl cluster-info --context ${context}${kubeconfig ? ` --kubeconfig ${shellWord(kubeconfig)}` : ''}`;
  say(flags, `Set kubectl context to "${context}"`, 'You can now use your cluster with:', '', sample);
}

export async function deleteCluster(flags: Flags): Promise<void> {
  const name = nameIn(flags);
  say(flags, `Deleting cluster "${name}" ...`);
  const found = (await findClusters(settings, (one) => one === name)).filter((cluster) => cluster.name === name);
  const [spared] = await remove(flags, found, isNamed(flags));
  if (spared) throw leftAlone(spared);
}

export async function deleteClusters(flags: Flags, names: string[]): Promise<void> {
  if (!flags.all && names.length === 0) throw new SlipwayError('missing-option', 'no cluster names provided');
  const isToGo = (name: string): boolean => flags.all || names.includes(name);
  const found = (await findClusters(settings, isToGo)).filter(({ name }) => isToGo(name));
  const spared = await remove(flags, found, !flags.all);
  const deleted = found.filter((cluster) => cluster.nodes.length > 0 && !spared.includes(cluster));
  say(flags, ...spared.map((cluster) => `warning: ${leftAlone(cluster).message}`));
  say(flags, `Deleted clusters: ${quoted(flags.all ? deleted.map(({ name }) => name) : names)}`);
}

export async function getClusters(flags: Flags): Promise<void> {
  const names = new Set((await existingClusters(settings)).map(({ name }) => name));
  list(flags, [...names], 'No kind clusters found.');
}

export async function getNodes(flags: Flags): Promise<void> {
  const name = nameIn(flags);
  const clusters = flags.allClusters ? await existingClusters(settings) : [await findCluster(name, settings)];
  const names = clusters.flatMap((cluster) => cluster?.nodes.map((node) => node.name) ?? []);
  list(flags, names, `No kind nodes ${flags.allClusters ? 'for any cluster' : `found for cluster "${name}"`}.`);
}

export async function getKubeconfig(flags: Flags): Promise<void> {
  process.stdout.write(await kubeconfigs.getKubeconfig({ ...flags, name: nameIn(flags) }, settings));
}

export async function exportKubeconfig(flags: Flags): Promise<void> {
  await kubeconfigs.exportKubeconfig({ ...flags, name: nameIn(flags) }, settings);
  say(flags, `Set kubectl context to "kind-${nameIn(flags)}"`);
}

export async function exportLogs(flags: Flags, [given]: string[]): Promise<void> {
  const cluster = await findCluster(nameIn(flags), settings);
  if (!cluster) throw new SlipwayError('cluster-not-found', `unknown cluster "${nameIn(flags)}"`);
  const folder = given || (await mkdtemp(join(tmpdir(), 'kind-logs-')));
  say(flags, `Exporting logs for cluster "${cluster.name}" to:`);
  process.stdout.write(`${folder}\n`);
  await show(flags, 'none', (common) =>
    logs.exportLogs(cluster, { ...common, folder, version: versionLine() }, settings),
  );
}

export function loadImages(flags: Flags, images: string[]): Promise<void> {
  return load(flags, { images });
}

export function loadArchives(flags: Flags, archives: string[]): Promise<void> {
  return load(flags, { archives });
}

async function load(flags: Flags, request: LoadRequest): Promise<void> {
  const target = { name: nameIn(flags), isNamed: isNamed(flags), nodes: flags.nodes };
  const { images } = await show(flags, 'none', (common) =>
    loadIntoKindCluster(request, { ...common, ...target }, settings),
  );
  for (const { name, id, nodes } of images) {
    const image = `Image: "${name}" with ID "${id}"`;
    const changes = Object.entries(nodes).filter(([, outcome]) => outcome !== 'present');
    const lines = changes.map(([node, outcome]) => `${image} ${outcome} on node "${node}".`);
    say(flags, ...(lines.length > 0 ? lines : [`${image} found to be already present on all nodes.`]));
  }
}

/** Goes on after a failure, and throws the first at the end. Gives the clusters that were left because kind made them. */
async function remove(flags: Flags, clusters: KindCluster[], areNamed: boolean): Promise<KindCluster[]> {
  const spared = clusters.filter(({ id }) => !id && !areNamed);
  const removeOne = async (cluster: KindCluster, common: WaitOptions): Promise<void> => {
    const options = { ...common, kubeconfig: flags.kubeconfig };
    await deleteKindCluster(cluster, options, settings).catch(failedTo(`delete cluster "${cluster.name}"`));
    if (cluster.nodes.length > 0) say(flags, `Deleted nodes: ${quoted(cluster.nodes.map(({ name }) => name))}`);
  };
  const doomed = clusters.filter((cluster) => !spared.includes(cluster));
  await show(flags, 'none', (common) => finishAll(doomed.map((cluster) => removeOne(cluster, common))));
  return spared;
}

function nameIn(flags: Flags): string {
  return givenName(flags, settings.env) ?? 'kind';
}

function isNamed(flags: Flags): boolean {
  return givenName(flags, settings.env) !== undefined;
}

function show<T>(flags: Flags, progress: ProgressMode, operation: (options: WaitOptions) => Promise<T>): Promise<T> {
  return showing({ progress, verbose: (flags.verbosity ?? 0) > 0 }, (common) =>
    operation(flags.quiet ? { signal: common.signal } : common),
  );
}

function say({ quiet }: Flags, ...lines: string[]): void {
  if (!quiet) for (const line of lines) process.stderr.write(`${printable(line)}\n`);
}

function list(flags: Flags, names: string[], ifNone: string): void {
  if (names.length === 0) say(flags, ifNone);
  else process.stdout.write(`${printable(names.join('\n'))}\n`);
}

function failedTo(what: string): (error: unknown) => never {
  return (error) => {
    const { code = 'unexpected', hint, problems } = error instanceof SlipwayError ? error : {};
    throw new SlipwayError(code, `failed to ${what}: ${messageOf(error)}`, { hint, problems, cause: error });
  };
}

/** As Go prints a list of strings. */
function quoted(names: string[]): string {
  return `[${names.map((name) => JSON.stringify(name)).join(' ')}]`;
}
