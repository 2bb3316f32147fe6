import type { Task } from '../../base/events.ts';
import type { Settings } from '../../base/settings.ts';
import { isSelfScaling } from '../../spec/cloud.ts';
import { nodesOf } from '../../spec/nodes.ts';
import type { ClusterChange, Plan } from '../apply/api.ts';
import { findResumable, identityFor, withLoginOf } from '../stages/claim.ts';
import type { Wanted } from '../stages/config.ts';
import { openProvider } from '../stored-cluster.ts';
import { asChange } from './drift.ts';
import { disksToErase } from './erase.ts';

/** What a create would make in a cloud, or has yet to. A self-scaling pool's machines have no names yet. */
export async function creationInCloud(wanted: Wanted, settings: Settings, task: Task): Promise<Plan> {
  const { spec, folder } = wanted;
  const found = await findResumable(wanted, settings);
  const seen = found && withLoginOf(spec, found.record);
  const known = seen && seen.state !== 'staged' ? seen.spec : spec;
  const provider = openProvider(await identityFor(spec, seen, settings), known, folder, settings);
  const resources = (await provider.cloud?.plan(task)) ?? [];
  const made = seen && !settings.offline ? (await provider.observe(task)).runningMachines : [];
  const erases = await disksToErase(provider, { made: nodesOf(spec).map(({ name }) => name) }, task);
  const changes = [
    ...resources.map(asChange),
    ...nodesOf(spec).map(({ name, pool, group }): ClusterChange => {
      const details = isSelfScaling(group) ? [`of ${pool}, under a name that the cloud gives it`] : [];
      return { action: 'create', type: 'machine', name, details: made.includes(name) ? ['unfinished'] : details };
    }),
  ];
  return { changes, volumes: [], ...(erases.length > 0 && { erases }) };
}
