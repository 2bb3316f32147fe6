import { topologyOf } from '../../assets/topology.ts';
import { SlipwayError } from '../../base/errors.ts';
import { briefTask, type Task } from '../../base/events.ts';
import type { Settings } from '../../base/settings.ts';
import { nodeSubnetChoices } from '../../spec/addresses.ts';
import { nodesOf } from '../../spec/nodes.ts';
import { machineOrigin, premisesOf } from '../../spec/providers.ts';
import type { ErasedDisk, EraseOptions } from '../api.ts';
import { disksToErase, requireConsent } from '../cloud/erase.ts';
import { networkOf } from '../infrastructure.ts';
import { NameEntry, nameInUse } from '../names.ts';
import { type Claim, claimFolder, withLoginOf, withNodeSubnet } from '../stages/claim.ts';
import type { Wanted } from '../stages/config.ts';
import { drawUp, type Programs } from '../stages/draft.ts';
import { plannedPort } from '../stages/early-kubeconfig.ts';
import { type RunContext, runStep } from '../steps.ts';
import { openProvider, type StoredCluster } from '../stored-cluster.ts';

export interface Beginning extends Claim {
  /** What to install. A cluster that only has to start again needs nothing. */
  programs: Programs | undefined;
  /** Whether the folder held no cluster, not even a staged one. */
  isNew: boolean;
}

/**
 * Does all that can refuse a create before anything is made, then takes the folder, the name and the ports.
 * Where the folder may hold files of the user's, a new cluster is left `staged`, for those to be checked first.
 */
export async function begin(
  wanted: Wanted,
  found: StoredCluster | undefined,
  settings: Settings,
  context: RunContext,
  options: EraseOptions,
): Promise<Beginning> {
  const seen = found?.record;
  const entry = new NameEntry(wanted.spec.name, settings);
  if (!seen && (await entry.orphan())) throw nameInUse(wanted.spec.name);
  if (seen?.state === 'created') await found?.provider.checkHost();
  const { programs, draft } = seen?.state === 'created' ? {} : await drawUp(wanted, seen, settings, context);
  const known = draft ? { ...draft.identity, spec: draft.settled } : seen && withLoginOf(wanted.spec, seen);
  if (programs && known && premisesOf(known.spec)) {
    const provider = openProvider(known, known.spec, wanted.folder, settings);
    const made = nodesOf(known.spec).map(({ name }) => name);
    const run = (task: Task): Promise<ErasedDisk[]> => disksToErase(provider, { made }, task);
    const step = {
      id: 'disks',
      title: 'See whether any disk would be erased',
      failure: 'infrastructure',
      run,
    } as const;
    await requireConsent(await runStep(context, step), options, context.emit);
  }

  const claim = await claimFolder(wanted, { seen, draft }, settings, async ({ cluster, madeFolder }) => {
    try {
      if (draft && seen && !(await entry.isOpenTo(cluster.folder))) throw nameInUse(wanted.spec.name);
      // What is reserved and claimed bears the id, which a run that is killed must leave to the next.
      if (!seen) await cluster.update({});
      await reserve(cluster, { ...briefTask(), emit: context.emit });
      if (madeFolder && !wanted.rehearses) cluster.record.state = 'creating';
      await entry.claim(cluster.folder, cluster.record);
      if (draft) await cluster.update({});
    } catch (error) {
      await cluster.provider.releaseReserved(briefTask());
      if (!seen) await entry.release(cluster.record.id).then(() => cluster.folder.remove(false));
      throw error;
    }
  });
  return { ...claim, programs, isNew: !seen };
}

/** Clusters on one engine cannot share a range, so a new one with the default range may be given another. */
async function reserve({ record, provider }: StoredCluster, task: Task): Promise<void> {
  const { spec } = record;
  const isOpen = record.state === 'staged' && machineOrigin(spec) === 'local';
  const specs = isOpen ? nodeSubnetChoices(spec.networking).map((range) => withNodeSubnet(spec, range)) : [spec];
  const reserveAt = async (port: number): Promise<void> => {
    const networks = specs.map((one) => {
      const networking = { ...one.networking, apiServer: { ...one.networking.apiServer, port } };
      return networkOf({ ...one, networking }, topologyOf(one));
    });
    record.spec = specs[await provider.reserve(networks, task)] ?? spec;
  };
  const { port } = spec.networking.apiServer;
  const planned = isOpen && port === 0 ? plannedPort(record) : 0;
  if (!planned) return reserveAt(port);
  try {
    await reserveAt(planned);
  } catch (error) {
    if (!(error instanceof SlipwayError)) throw error;
    await provider.releaseReserved(task);
    await reserveAt(0);
    const message = `Port ${planned} was taken meanwhile, so auth/kubeconfig gets another. Copies of it will not work.`;
    task.emit({ type: 'warning', code: 'port-changed', message });
  }
}
