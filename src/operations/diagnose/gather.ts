import { join, resolve } from 'node:path';
import { type Finding, messageOf, SlipwayError } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import { causesIn, findingsOf } from '../../diagnose/analyze.ts';
import { evidenceIn, writeBundle } from '../../diagnose/bundle.ts';
import type { Source } from '../../diagnose/collect/machine.ts';
import type { Files } from '../../diagnose/facts.ts';
import { machineOrigin } from '../../spec/providers.ts';
import { ForeignCluster } from '../aks-engine/foreign/cluster.ts';
import { foreignSources } from '../aks-engine/foreign/evidence.ts';
import type { Examined } from '../examined.ts';
import { type RunContext, runStep } from '../steps.ts';
import { type CollectRequest, collect } from './collect.ts';
import { type Logins, sourcesOf } from './sources.ts';

export interface GatherOptions extends Logins {
  /** By default `log-bundle-<time>.tar.gz` in the cluster's folder. */
  outputFile?: string | undefined;
  /** For each machine, the API and the provider, which are all asked at once. */
  timeoutMs?: number | undefined;
}

export interface Diagnosis {
  cluster: string;
  /** The root cause first. */
  findings: Finding[];
  /** What the evidence lacks, and why. */
  leftOut: string[];
}

export async function gatherCluster(
  cluster: Examined,
  options: GatherOptions,
  context: RunContext,
): Promise<Diagnosis & { archive: string }> {
  if (cluster instanceof ForeignCluster && options.outputFile) await cluster.requireOutside(options.outputFile);
  const files = await gatherFiles(cluster, { ...options, depth: 'full' }, context);
  return { archive: await saveBundle(cluster, files, options.outputFile), ...diagnose(files) };
}

export async function gatherFiles(
  cluster: Examined,
  request: Logins & Omit<CollectRequest, 'sources'> & { choose?: (sources: Source[]) => Source[] },
  context: RunContext,
): Promise<Files> {
  const isForeign = cluster instanceof ForeignCluster;
  if (!isForeign && cluster.record.state === 'staged' && machineOrigin(cluster.record.spec) === 'local')
    throw cluster.unfinished();
  const run = async (task: Task): Promise<Files> => {
    const sources = await (isForeign ? foreignSources(cluster, request, task) : sourcesOf(cluster, request, task));
    return collect(cluster, { ...request, sources: request.choose?.(sources) ?? sources }, task);
  };
  // Each source has a limit of its own, after which the others' evidence is still wanted.
  return runStep(
    { ...context, timeoutMs: undefined },
    { id: 'gather', title: 'Gather evidence', failure: 'other', run },
  );
}

export async function saveBundle(cluster: Examined, files: Files, outputFile?: string): Promise<string> {
  const name = `log-bundle-${new Date().toISOString().replace(/\D/g, '').slice(0, 14)}`;
  const folder = cluster instanceof ForeignCluster ? cluster.ownFolder : cluster.folder.path;
  const archive = resolve(outputFile ?? join(folder, `${name}.tar.gz`));
  await writeBundle(archive, name, files).catch((cause: unknown) => {
    throw new SlipwayError('write-failed', `Could not write ${archive}: ${messageOf(cause)}`, {
      hint: 'Name another place with "slipway gather --output-file".',
      cause,
    });
  });
  return archive;
}

export function diagnose(files: Files, title = 'The evidence'): Diagnosis {
  const evidence = evidenceIn(files, title);
  const { cluster, leftOut } = evidence.facts;
  return { cluster: cluster.name, findings: findingsOf(causesIn(evidence)), leftOut };
}
