import type { Assets } from '../../assets/graph.ts';
import { SlipwayError } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import { finishAll } from '../../base/wait.ts';
import { deposeLeaders, readLeaders } from '../../kube/leaders.ts';
import { waitForApi } from '../../kube/waits.ts';
import {
  renderControlPlane,
  stopControlPlane,
  switchControlPlane,
  waitForControlPlane,
} from '../../node/control-plane.ts';
import { controlKubelet } from '../../node/kubelet.ts';
import { compareVersions, minorOf } from '../../spec/versions.ts';
import type { Change } from '../change/change.ts';
import { assetsFor, type Member, membersOf } from '../change/members.ts';
import { stepRunner } from '../steps.ts';
import { requireIntact } from './database.ts';
import { EtcdData, requirePlainLayout } from './etcd-data.ts';
import { refreshWorkers } from './kubelets.ts';
import { claimRevision, noteRestore } from './last-restore.ts';
import type { Snapshot } from './store.ts';

/** A control plane whose machine has containerd, but no kubelet yet. */
export interface BareControlPlane extends Member {
  install(task: Task): Promise<void>;
}

/**
 * Gives every control plane the snapshot's data and the static pods of `assets`, and resolves to the revision at which
 * etcd goes on. It needs neither the API nor a quorum, and all that can be done ahead is done before anything stops.
 */
export async function restoreEtcd(
  change: Change,
  snapshot: Snapshot,
  assets: Assets,
  bare: readonly BareControlPlane[] = [],
): Promise<number> {
  const { cluster, context } = change;
  const step = stepRunner(context, 'bootstrap', 'restore/');
  const dataOf = (member: Member): EtcdData => new EtcdData(member, assets.inputs);
  requireReadable(snapshot, assets.inputs.versions.etcd);
  requirePlainLayout(assets.inputs);
  await requireIntact(snapshot);
  const revision = await claimRevision(cluster, snapshot);

  const installed = await step('stage', `Unpack ${snapshot.name} on the control planes`, async (task) => {
    const isBare = (name: string): boolean => bare.some(({ node }) => node.name === name);
    const found = await membersOf(change, task, ({ name, role }) => role === 'control-plane' && !isBare(name));
    const members = [...found, ...bare];
    await finishAll([
      ...members.map((member) => dataOf(member).stage(snapshot, revision, members, task)),
      ...found.map((one) =>
        renderControlPlane(one.machine, assetsFor(one, assets), one.node, task, { joined: one.cameByItself }),
      ),
    ]);
    return found;
  });
  const all = [...installed, ...bare];

  const stop = async (member: Member, task: Task): Promise<void> => {
    await dataOf(member).halt(task);
    await stopControlPlane(member.machine, task);
  };
  const start = async (member: Member | BareControlPlane, task: Task): Promise<void> => {
    const { machine } = member;
    if ('install' in member) await member.install(task);
    else await switchControlPlane(machine, { etcd: true }, task).then(() => controlKubelet(machine, 'restart', task));
    await waitForControlPlane(machine, task);
  };
  await noteRestore(cluster, revision, snapshot.name);
  try {
    await step('swap', "Stop the control planes and replace etcd's data", async (task) => {
      await finishAll(installed.map((member) => stop(member, task)));
      await finishAll(all.map((member) => dataOf(member).swap(revision, task)));
    });
    await step('start', 'Start the control planes', async (task) => {
      // Those that the restored leases name have ended, and are read before anybody can have taken over.
      const [ended] = await Promise.all([
        readLeaders(change.client, { ...task, progress: () => {} }),
        ...all.map((member) => start(member, task)),
      ]);
      await waitForApi(change.client, 'ready', task);
      // No sooner, as a controller manager that leads gives up on an API server that is unready for 10 s.
      await deposeLeaders(change.client, ended, task);
    });
  } catch (error) {
    if (!(error instanceof SlipwayError) || !all[0]) throw error;
    const wayOn = `Run the command again to finish. etcd's data from before is kept below ${dataOf(all[0]).folder}.`;
    throw error.with({ hint: [error.hint, wayOn].filter(Boolean).join('\n') });
  }

  await step('kubelets', 'Have the kubelets look again', async (task) => {
    await Promise.all([refreshWorkers(change, task), ...all.map((member) => dataOf(member).clear(task))]);
  });
  await noteRestore(cluster, revision);
  return revision;
}

function requireReadable({ name, etcd }: Snapshot, version: string): void {
  if (compareVersions(minorOf(etcd.version), minorOf(version)) <= 0) return;
  const message = `The snapshot ${name} is of etcd ${etcd.version}, which the cluster's etcd ${version} cannot read.`;
  throw new SlipwayError('snapshot-version', message, { hint: 'Upgrade the cluster first.' });
}
