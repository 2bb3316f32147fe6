import { createInterface } from 'node:readline/promises';
import { SlipwayError } from '../../base/errors.ts';
import type { StoredCluster } from '../../operations/stored-cluster.ts';
import type { SelectorFlags } from '../options.ts';
import { printable } from '../output.ts';
import { selectedCluster } from './selected.ts';

/** What a delete would do to machines of the user's own, if there can be any. */
async function planFor({ record, folder }: StoredCluster): Promise<string | undefined> {
  const { name, spec, state } = record;
  const origin = (await import('../../spec/providers.ts')).machineOrigin(spec);
  if (origin === 'self-booting') {
    const { hasBootDocuments } = await import('../../operations/stages/written-documents.ts');
    if (state === 'staged' && !(await hasBootDocuments(folder))) return undefined;
    return `Deleting ${name} removes its CA and its kubeconfig from ${folder.path}. Machines that have booted run on, and slipway can no longer reach their API or add to them.`;
  }
  if (origin === 'local' || state === 'staged') return undefined;
  return [
    `Deleting ${name} removes Kubernetes, etcd's data, and every pod, image and local volume from:`,
    ...[spec.controlPlane, ...spec.pools].flatMap((group) => group.hosts ?? []).map(({ ssh }) => `  ${ssh}`),
  ].join('\n');
}

/** Shows what a delete would cost the user's own machines, and asks. Any other cluster passes. */
export async function confirmDelete(flags: SelectorFlags): Promise<void> {
  // The delete itself reports a cluster that is missing or cannot be read.
  const cluster = await selectedCluster(flags).catch(() => undefined);
  const plan = cluster && (await planFor(cluster));
  if (!plan) return;
  if (!process.stdin.isTTY || !process.stderr.isTTY)
    throw new SlipwayError('confirmation-needed', plan, { kind: 'usage', hint: 'Add --yes to go ahead.' });

  process.stderr.write(`${printable(plan)}\n`);
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await new Promise<string>((resolve) => {
    terminal.once('close', () => resolve(''));
    terminal.question('Go ahead? [y/N] ').then(resolve, () => resolve(''));
  });
  terminal.close();
  if (!/^y(es)?$/i.test(answer.trim()))
    throw new SlipwayError('declined', 'Nothing was deleted.', { kind: 'interrupted' });
}
