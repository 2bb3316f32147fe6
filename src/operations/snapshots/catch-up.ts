import { isDeepStrictEqual } from 'node:util';
import type { Assets } from '../../assets/graph.ts';
import { type PlacedNode, topologyOf } from '../../assets/topology.ts';
import type { Task } from '../../base/events.ts';
import { finishAll } from '../../base/wait.ts';
import { unlessStatus } from '../../kube/client.ts';
import { waitForCloudController } from '../../kube/cloud-nodes.ts';
import { waitForNodes, waitOnApi } from '../../kube/waits.ts';
import { kubeletGivesProviderId } from '../../spec/cloud.ts';
import { machineOrigin } from '../../spec/providers.ts';
import { formerMarks, markNode } from '../apply/node-object.ts';
import { publishTrust, restartAddons } from '../certificates/publish.ts';
import { applyAddons } from '../change/addons.ts';
import type { Change } from '../change/change.ts';
import { addonsVersion } from '../change/versions.ts';
import { restorePoolCredential } from '../cloud/pool-credential.ts';
import { renewNode } from '../cloud/renew-node.ts';
import type { ClusterRecord } from '../record.ts';
import { stepRunner } from '../steps.ts';
import { caDigestOf } from './save-etcd.ts';
import type { Snapshot } from './store.ts';

/** The restored data describes the cluster of its time. What slipway has done to the machines since is told to it again. */
export async function catchUp(change: Change, snapshot: Snapshot): Promise<void> {
  const { cluster, context } = change;
  const step = stepRunner(context, 'install', 'restore/');
  const setUpOf = (record: ClusterRecord): unknown => JSON.parse(JSON.stringify([record.spec, addonsVersion(record)]));
  const hasChanged = !isDeepStrictEqual(setUpOf(snapshot.cluster), setUpOf(cluster.record));
  const withAssets = (work: (assets: Assets) => Promise<void>): Promise<void> =>
    change.withAssets(addonsVersion(cluster.record), work);

  const renewed: string[] = [];
  if (kubeletGivesProviderId(cluster.record.spec)) {
    await step('machines', 'Give the nodes their present machines', async (task) => {
      const { runningMachines } = await cluster.provider.observe(task);
      const renew = async (name: string): Promise<void> => {
        if (await renewNode(change, await cluster.provider.machine(name, task.signal), task)) renewed.push(name);
      };
      await finishAll(runningMachines.map(renew));
    });
  }
  // Early, as no add-on's rollout ends on a node that is gone.
  if (hasChanged && machineOrigin(cluster.record.spec) !== 'self-booting') {
    await step('nodes', 'Register the present nodes', (task) =>
      withAssets(async ({ inputs }) => {
        const { nodes } = inputs.topology;
        const earlier = topologyOf(snapshot.cluster.spec).nodes.map(({ name }) => name);
        const gone = earlier.filter((name) => !nodes.some((node) => node.name === name));
        const { runningMachines } = await cluster.provider.observe(task);
        const then = { ...inputs, spec: snapshot.cluster.spec, topology: topologyOf(snapshot.cluster.spec) };
        const mark = (node: PlacedNode): Promise<void> => {
          const old = then.topology.nodes.find(({ name }) => name === node.name);
          return markNode(change.client, inputs, node, old && formerMarks(then, old), task);
        };
        await Promise.all([
          ...gone.map((name) => forgetNode(change, name, task)),
          ...nodes.filter(({ name }) => runningMachines.includes(name)).map(mark),
        ]);
      }),
    );
  }
  if (snapshot.ca !== (await caDigestOf(cluster))) {
    await step('trust', 'Publish the present CA', async (task) => {
      await publishTrust(change, task);
      await restartAddons(change, { wait: true }, task);
    });
    const message = 'The CA has changed since the snapshot. Restart any pod of yours that no longer trusts the API.';
    context.emit({ type: 'warning', code: 'ca-changed', message });
  }
  if (hasChanged)
    await step('addons', 'Apply the present add-ons', (task) =>
      withAssets((assets) => applyAddons(change, assets, task)),
    );
  // Without the user's own CNI, which may be yet to come, no node is Ready.
  if (renewed.length > 0 && cluster.record.spec.networking.cni !== 'none') {
    await step('ready', `Wait for ${renewed.join(', ')}`, async (task) => {
      await waitForNodes(change.client, renewed, task);
      await waitForCloudController(change.client, renewed, { routes: false }, task);
    });
  }
  await restorePoolCredential(change);
}

function forgetNode({ client }: Change, name: string, task: Task): Promise<unknown> {
  return waitOnApi(task, () =>
    unlessStatus([404], client.text('DELETE', `/api/v1/nodes/${name}`, { signal: task.signal })),
  );
}
