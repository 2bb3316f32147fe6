import { type Task, uninterrupted } from '../../base/events.ts';
import { finishAll } from '../../base/wait.ts';
import { killApiServer } from '../../node/certificates.ts';
import { renderControlPlane, switchControlPlane, waitForControlPlane } from '../../node/control-plane.ts';
import { controlKubelet } from '../../node/kubelet.ts';
import type { Change } from '../change/change.ts';
import { assetsFor, type Member } from '../change/members.ts';
import { controlPlaneVersion } from '../change/versions.ts';

/** Renders and restarts the static pods of all these at once, each at its own version. It needs no API and no quorum. */
export async function restartControlPlanes(
  change: Change,
  members: readonly Member[],
  { etcd, graceful = true }: { etcd: boolean; graceful?: boolean },
  task: Task,
): Promise<void> {
  for (const member of members) {
    const { machine, node, cameByItself } = member;
    await change.withAssets(controlPlaneVersion(change.cluster.record, node.name), (assets) =>
      renderControlPlane(machine, assetsFor(member, assets), node, task, { joined: cameByItself }),
    );
  }
  task.progress('restarting the static pods');
  const restart = async ({ machine }: Member): Promise<void> => {
    try {
      // A kubelet that has not reached the API since it started would never end the old pods.
      await controlKubelet(machine, 'stop', task);
      if (!graceful) await killApiServer(machine, task);
      await switchControlPlane(machine, { etcd }, task);
    } finally {
      await controlKubelet(machine, 'start', uninterrupted(task));
    }
  };
  await finishAll(members.map(restart));
  await finishAll(members.map(({ machine }) => waitForControlPlane(machine, task)));
}
