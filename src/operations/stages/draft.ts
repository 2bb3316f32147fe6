import { SlipwayError } from '../../base/errors.ts';
import type { Settings } from '../../base/settings.ts';
import type { Release } from '../../release/releases.ts';
import type { ClusterSpec } from '../../spec/spec.ts';
import { obtainRelease } from '../fetch.ts';
import { type ClusterRecord, recordedRelease } from '../record.ts';
import { type RunContext, runStep } from '../steps.ts';
import { openProvider } from '../stored-cluster.ts';
import { type Draft, identityFor, isMadeFrom, versionFor } from './claim.ts';
import type { Wanted } from './config.ts';

export interface Programs {
  release: Release;
  /** Where they came from. */
  source: string;
}

/** Checks this host and the machines that exist, and fetches the programs. Only a new or staged cluster gets a draft. */
export async function drawUp(
  { spec, folder }: Wanted,
  seen: ClusterRecord | undefined,
  settings: Settings,
  context: RunContext,
  /** Files can be made, and edited, before the hosts are ready. */
  { despiteHosts = false } = {},
): Promise<{ programs: Programs; draft: Draft | undefined }> {
  const identity = await identityFor(spec, seen, settings);
  const isOpen = !seen || seen.state === 'staged';
  const known = isOpen ? spec : seen.spec;
  const provider = openProvider(identity, known, folder, settings);
  const settle = async (): Promise<ClusterSpec> => {
    await provider.checkHost();
    if (!isOpen || !provider.settle) return known;
    return runStep(context, {
      id: 'settle',
      title: provider.cloud
        ? `Check that ${provider.cloud.hardware ? 'the machines can be made' : 'the cloud can make the cluster'}`
        : 'Check the hosts',
      failure: 'infrastructure',
      run: async (task) => (await provider.settle?.(task)) ?? known,
    });
  };
  const settled = await settle().catch((error: unknown) => {
    if (!despiteHosts || !(error instanceof SlipwayError) || error.kind === 'interrupted') throw error;
    const lines = [
      'A create would fail as things stand.',
      ...error.problems.map(({ message }) => message),
      error.message,
    ];
    context.emit({ type: 'warning', code: 'hosts-not-ready', message: lines.join('\n') });
    // What the hosts once said is better than nothing.
    return seen?.askedSpec && isMadeFrom(spec, seen.askedSpec) ? seen.spec : (provider.cloud?.planned() ?? known);
  });
  const forMachines = settled === known ? provider : openProvider(identity, settled, folder, settings);
  const programs = await obtainRelease(forMachines, versionFor(spec, seen), settings, context, settled.architecture);
  return { programs, draft: isOpen ? { identity, settled, release: recordedRelease(programs.release) } : undefined };
}
