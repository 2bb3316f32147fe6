import { createInterface } from 'node:readline/promises';
import { SlipwayError } from '../../base/errors.ts';
import type { SelectorFlags } from '../options.ts';
import { printable } from '../output.ts';
import { selectedCluster } from './selected.ts';

/** Shows what a delete would destroy on the user's own hosts, and asks. Any other cluster passes. */
export async function confirmDelete(flags: SelectorFlags): Promise<void> {
  // The delete itself reports a cluster that is missing or cannot be read.
  const record = (await selectedCluster(flags).catch(() => undefined))?.record;
  if (!record || record.state === 'staged') return;
  const { machineOrigin } = await import('../../spec/providers.ts');
  if (machineOrigin(record.spec) !== 'given') return;

  const hosts = [record.spec.controlPlane, ...record.spec.pools].flatMap((group) => group.hosts ?? []);
  const plan = [
    `Deleting ${record.name} removes Kubernetes, etcd's data, and every pod, image and local volume from:`,
    ...hosts.map(({ ssh }) => `  ${ssh}`),
  ].join('\n');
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
