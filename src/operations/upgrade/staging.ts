import { rename } from 'node:fs/promises';
import { join } from 'node:path';
import { publishedImages } from '../../assets/published-images.ts';
import { messageOf } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import { listIfPresent, removeTree, unlessMissing } from '../../base/files.ts';
import { installExtraImages } from '../../node/install.ts';
import { removeProgramsBut, stagePrograms, tryPrograms } from '../../node/programs.ts';
import { programsIn } from '../../providers/provider.ts';
import type { Release } from '../../release/release.ts';
import type { ClusterSpec } from '../../spec/spec.ts';
import { warnOfUnbundled } from '../bundle/cloud-images.ts';
import type { Change } from '../change/change.ts';
import type { Member } from '../change/members.ts';
import { versionsInUse } from '../change/versions.ts';
import { Steps } from '../steps.ts';
import type { StoredCluster } from '../stored-cluster.ts';
import { latestUpgrade } from './lineup.ts';
import type { Stage } from './route.ts';

/** Puts on every node all that the stages will run there, and sees that it starts. */
export async function stageAll(change: Change, members: Member[], stages: readonly Stage[]): Promise<void> {
  const steps = new Steps();
  // Local machines have one system and one kernel, so one trial does for all. Control planes, which need the most, come first.
  const tried = new Set<Release>();
  for (const { machine, node } of members) {
    const own = stages.filter(({ part, nodes }) => part === 'addons' || nodes.includes(node.name));
    const releases: Release[] = [];
    for (const version of new Set(own.map(({ version, from = version }) => from)))
      releases.push(await change.release(version));
    if (releases.length === 0) continue;
    const toTry = releases.filter((release) => !change.cluster.provider.local || !tried.has(release));
    for (const release of toTry) tried.add(release);
    steps.add({
      id: `stage/${node.name}`,
      title: `Put the programs on ${node.name}`,
      failure: 'install',
      async run(task): Promise<void> {
        for (const release of releases) {
          await stagePrograms(machine, release, task);
          await installExtraImages(machine, withAddonImagesOnly(change.cluster.record.spec, release), task);
          if (toTry.includes(release)) await tryPrograms(machine, release.version, task);
        }
      },
    });
  }
  for (const release of tried) warnOfUnbundled(change.cluster.record.spec, release, change.context.emit);
  await steps.run(change.context);
}

/** The user may have loaded a newer image under the name of one of the others. */
function withAddonImagesOnly(spec: ClusterSpec, release: Release): Release {
  const needed = publishedImages(spec, release.version);
  return {
    ...release,
    extraImages: release.extraImages?.filter(({ names }) => names.some((name) => needed.includes(name))),
  };
}

/** Keeps what runs, what ran before the last upgrade, and what a node still names. A failure is only a warning. */
export async function removeOldPrograms({ cluster }: Change, members: Member[], task: Task): Promise<void> {
  const before = latestUpgrade(cluster)?.before;
  const wanted = [...versionsInUse(cluster.record), ...(before ? versionsInUse(before) : [])];
  try {
    const kept = await Promise.all(members.map(({ machine }) => removeProgramsBut(machine, wanted, task)));
    await removeHostCopiesBut(cluster, [...wanted, ...kept.flat()]);
  } catch (error) {
    task.emit({ type: 'warning', code: 'not-cleaned-up', message: messageOf(error) });
  }
}

/** The versions whose programs the cluster's folder has. */
export function hostCopiesOf({ folder }: StoredCluster): Promise<string[]> {
  return listIfPresent(programsIn(folder.pathOf('provider')));
}

export async function removeHostCopiesBut(cluster: StoredCluster, kept: string[]): Promise<void> {
  const unused = (await hostCopiesOf(cluster)).filter((version) => !kept.includes(version));
  const folder = programsIn(cluster.folder.pathOf('provider'));
  // A version's folder that is there is taken to be whole.
  const aside = join(folder, 'removed');
  for (const version of unused) {
    await removeTree(aside);
    await unlessMissing(rename(join(folder, version), aside));
  }
  await removeTree(aside);
}
