import type { Command } from 'commander';
import { exitCodes } from '../../base/errors.ts';
import type { RotationChoices, RotationResult } from '../../operations/certificates/api.ts';
import { machineOrigin } from '../../spec/providers.ts';
import { showing } from '../operation.ts';
import * as options from '../options.ts';
import { printResult } from '../output.ts';
import { selectedCluster } from './selected.ts';

type Flags = options.OutputFlags & options.SelectorFlags & options.ProgressFlags & RotationChoices & { yes?: boolean };

export function addCertificateCommands(program: Command): void {
  const command = program
    .command('rotate-certs')
    .description("Renew a cluster's certificates, also once they have expired")
    .option('--ca', 'replace the certificate authorities too')
    .option('--pause', 'with --ca: stop while the old ones are still trusted; run again without it to finish')
    .option('-y, --yes', 'drop the old authorities of a cluster that is not local without asking');
  options.withOutput(options.withProgress(options.withTimeout(options.withSelector(command)))).action(rotate);
}

async function rotate(flags: Flags): Promise<void> {
  const { ca, pause, yes } = flags;
  const cluster = await selectedCluster(flags);
  if (ca && !pause && !yes && machineOrigin(cluster.record.spec) !== 'local') {
    await (await import('../confirm.ts')).confirm(replacementText(cluster.record.name));
  }
  const { rotateCertificates } = await import('../../operations/certificates/rotate.ts');
  const result = await showing(flags, (common) => rotateCertificates(cluster, { ...common, ca, pause }));
  printResult(flags, result, () => rotationText(result));
  if (result.skipped.length > 0) process.exitCode = exitCodes.infrastructure;
}

export function replacementText(cluster: string): string {
  return [
    `This replaces the authorities of cluster ${cluster}, and cannot be undone.`,
    'Every certificate and kubeconfig from the old ones stops working, and so does the API for pods that are not restarted.',
    'With "slipway rotate-certs --ca --pause", there is time to see to those first.',
  ].join('\n');
}

export function rotationText({
  cluster,
  authorities,
  expiresAt,
  skipped,
  kubeconfigs,
  podsToRestart,
}: RotationResult): string {
  const listed = (heading: string, items: string[]): string[] =>
    items.length > 0 ? ['', heading, ...items.map((item) => `  ${item}`)] : [];
  const news = {
    kept: `Renewed the certificates of cluster ${cluster}, until ${expiresAt}.`,
    'both-trusted': `Cluster ${cluster} uses new authorities and still trusts the old ones. "slipway rotate-certs --ca --name ${cluster}" drops them.`,
    replaced: `Replaced the authorities of cluster ${cluster}. Certificates from the old ones are refused.`,
  };
  const when = authorities === 'replaced' ? 'now' : 'before you go on';
  return [
    news[authorities],
    ...(authorities === 'kept' ? [] : ['The service account key is not rotated, so tokens stay valid.']),
    ...listed('These have the new keys; replace any copy that you made:', kubeconfigs),
    ...listed(
      `These pods have a service account token and may know only the old CA. Restart those that use the API ${when}:`,
      podsToRestart,
    ),
    ...listed(
      `These nodes were not reached. Once they are back, run "slipway rotate-certs --name ${cluster}":`,
      skipped,
    ),
  ].join('\n');
}
