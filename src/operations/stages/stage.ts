import type { Assets } from '../../assets/graph.ts';
import { quietTask } from '../../base/events.ts';
import { type Settings, settingsFrom } from '../../base/settings.ts';
import type { Release } from '../../release/releases.ts';
import { machineOrigin } from '../../spec/providers.ts';
import { assetsOf, writeFiles } from '../cluster-files.ts';
import { journalledContext } from '../journal.ts';
import { NameEntry } from '../names.ts';
import type { ClusterRecord } from '../record.ts';
import type { RunContext } from '../steps.ts';
import type { StoredCluster } from '../stored-cluster.ts';
import { carryEdits } from './carry-edits.ts';
import { claimFolder, type Draft, findResumable } from './claim.ts';
import { findWanted, refuseBesideInstallConfig, type StageOptions, type Wanted } from './config.ts';
import { drawUp } from './draft.ts';
import { plannedServer, writeKubeconfig } from './early-kubeconfig.ts';
import { warnOfLateManifests } from './written-documents.ts';

export type { StageOptions };

export interface Stage {
  cluster: StoredCluster;
  assets: Assets;
  release: Release;
  context: RunContext;
}

/**
 * Reads the config, locks the cluster's folder, and brings its record, `manifests/`, `metadata.json` and
 * `auth/kubeconfig` up to date. Then `work` makes what else its target needs. No machine is changed.
 */
export function withStagedCluster<T>(options: StageOptions, work: (stage: Stage) => Promise<T>): Promise<T> {
  return withClaimedFolder(
    options,
    (wanted, seen, settings, context) => drawUp(wanted, seen, settings, context, { despiteHosts: true }),
    async ({ cluster, assets, context }, { programs: { release }, draft }) => {
      if (cluster.record.state !== 'created') await writeFiles(cluster, assets, context);
      if (draft) await writeKubeconfig(cluster, assets, context.emit);
      if (machineOrigin(cluster.record.spec) === 'self-booting')
        await cluster.provider.ensurePrograms(release, quietTask(context.signal));
      return work({ cluster, assets, release, context });
    },
  );
}

/** What every stage does around its `work`. The record is that of the draft, if `prepare` gives one. */
export async function withClaimedFolder<Prepared extends { draft?: Draft | undefined }, T>(
  options: StageOptions,
  prepare: (
    wanted: Wanted,
    seen: ClusterRecord | undefined,
    settings: Settings,
    context: RunContext,
  ) => Promise<Prepared>,
  work: (stage: Omit<Stage, 'release'>, prepared: Prepared) => Promise<T>,
): Promise<T> {
  const settings = settingsFrom(options.env);
  const { context, journal } = journalledContext(options);
  await refuseBesideInstallConfig(options);
  const wanted = await findWanted(options, settings, context.emit);
  options.accept?.(wanted.spec);
  const seen = (await findResumable(wanted, settings))?.record;
  const prepared = await prepare(wanted, seen, settings, context);
  const { draft } = prepared;
  const { cluster, lock } = await claimFolder(wanted, { seen, draft }, settings, async ({ cluster }) => {
    if (!draft) return;
    await cluster.update({ server: await plannedServer(cluster.record) });
    const entry = new NameEntry(cluster.record.name, settings);
    if (await entry.isOpenTo(cluster.folder)) return entry.claim(cluster.folder, cluster.record);
    const message = `Another cluster is named ${cluster.record.name}. This one cannot be created until that is deleted.`;
    context.emit({ type: 'warning', code: 'cluster-exists', message });
  });
  try {
    journal.open(cluster.folder);
    const assets = await assetsOf(cluster, context.emit);
    const result = await assets.settling(async () => {
      await carryEdits(seen, cluster, assets);
      return work({ cluster, assets, context }, prepared);
    });
    const outdated = draft ? ((await assets.store?.outdated()) ?? []) : [];
    if (outdated.length > 0) {
      const message = `Made from an earlier config: ${outdated.join(', ')}. Before you use them, run the command that made them again.`;
      context.emit({ type: 'warning', code: 'outdated-files', message });
    }
    await warnOfLateManifests(cluster, context.emit, outdated);
    return result;
  } finally {
    journal.close();
    await lock.release();
  }
}
