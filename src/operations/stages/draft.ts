import type { Settings } from '../../base/settings.ts';
import type { Release } from '../../release/releases.ts';
import type { ClusterSpec } from '../../spec/spec.ts';
import { obtainRelease } from '../fetch.ts';
import type { ClusterRecord } from '../record.ts';
import { type RunContext, runStep } from '../steps.ts';
import { openProvider } from '../stored-cluster.ts';
import { type Draft, identityFor, versionFor } from './claim.ts';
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
  /** Gives the spec to go on with when the checks fail. Without it, they end the command. */
  despite?: (error: unknown) => ClusterSpec,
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
      title: 'Check the hosts',
      failure: 'infrastructure',
      run: async (task) => (await provider.settle?.(task)) ?? known,
    });
  };
  const settled = await settle().catch(despite);
  const forMachines = settled === known ? provider : openProvider(identity, settled, folder, settings);
  const programs = await obtainRelease(forMachines, versionFor(spec, seen), settings, context, settled.architecture);
  return { programs, draft: isOpen ? { identity, settled, release: programs.release } : undefined };
}
