import type { Assets } from '../../assets/graph.ts';
import { type PlacedNode, topologyOf } from '../../assets/topology.ts';
import { messageOf, SlipwayError } from '../../base/errors.ts';
import { briefTask, type Task } from '../../base/events.ts';
import { run } from '../../base/process.ts';
import { installBalancer } from '../../node/install.ts';
import type { Machine } from '../../providers/provider.ts';
import { machineOrigin } from '../../spec/providers.ts';
import { prepareNode, startNode } from '../apply/bring-up.ts';
import type { Change } from '../change/change.ts';
import { membersOf } from '../change/members.ts';
import { hasLostMark } from '../change/owner.ts';
import { noteVersion, versionsInUse } from '../change/versions.ts';
import { balancerMachine, networkOf } from '../infrastructure.ts';
import { machineStates } from '../machine-states.ts';
import { type Step, Steps } from '../steps.ts';
import type { BareControlPlane } from './restore-etcd.ts';

/** The last thing that an install does is to enable the kubelet. */
async function hasKubelet(machine: Machine, task: Task): Promise<boolean> {
  const command = machine.wrap(['sh', '-c', 'systemctl is-enabled kubelet 2>/dev/null || true']);
  return (await run(command, { task, env: machine.env, purpose: `look at ${machine.name}` })).trim() === 'enabled';
}

export async function goneFromCloud({ cluster, context }: Change): Promise<string[]> {
  if (!cluster.provider.cloud) return [];
  const states = await machineStates(cluster, briefTask(context.signal));
  return [...states].flatMap(([name, state]) => (state === 'lost' ? name : []));
}

/** The nodes that have no disk, or a system without Kubernetes. A worker that cannot be reached is let be. */
export async function findLostNodes(change: Change, diskless: string[], task: Task): Promise<PlacedNode[]> {
  const { cluster } = change;
  const { spec } = cluster.record;
  if (machineOrigin(spec) === 'self-booting') return requireBootedControlPlanes(change, task).then(() => []);
  const found = topologyOf(spec).nodes.map(async (node) => {
    try {
      const isLost =
        diskless.includes(node.name) ||
        // Installing then refuses one that is another cluster's, before its etcd can be replaced.
        (node.role === 'control-plane' && (await hasLostMark(cluster, node.name, task))) ||
        !(await hasKubelet(await cluster.provider.machine(node.name, task.signal), task));
      return isLost ? [node] : [];
    } catch (error) {
      task.signal.throwIfAborted();
      if (node.role === 'worker') return [];
      throw needingAll(error);
    }
  });
  return (await Promise.all(found)).flat();
}

/** slipway cannot install a machine that boots by itself, and a new one only ever joins a cluster that runs. */
async function requireBootedControlPlanes(change: Change, task: Task): Promise<void> {
  const refusal = (reason: string, cause?: unknown): SlipwayError =>
    new SlipwayError('control-plane-lost', `The cluster's control planes must all be there for a restore. ${reason}`, {
      kind: 'infrastructure',
      hint: 'Nothing was changed. slipway cannot replace a machine that boots by itself while the cluster is down.',
      cause,
    });
  const members = await membersOf(change, task, ({ role }) => role === 'control-plane').catch((error: unknown) => {
    task.signal.throwIfAborted();
    throw refusal(messageOf(error), error);
  });
  if (members.length === 0) throw refusal('None has been seen yet.');
  for (const { machine } of members)
    if (!(await hasKubelet(machine, task))) throw refusal(`${machine.name} has lost Kubernetes.`);
}

function needingAll(error: unknown): unknown {
  if (!(error instanceof SlipwayError)) return error;
  const need = "Nothing was changed. A restore needs every control plane's machine, at the address that it had.";
  return error.with({ hint: [error.hint, need].filter(Boolean).join('\n') });
}

/** Installs what was lost, but for the control planes' kubelets, which must find etcd's data in place. */
export async function reinstall(change: Change, assets: Assets, nodes: PlacedNode[]): Promise<BareControlPlane[]> {
  const { cluster, context } = change;
  const { spec, topology, versions } = assets.inputs;
  for (const { name } of nodes) await noteVersion(cluster, 'kubelets', name, versions.kubernetes);
  // Downloads count against no timeout.
  if (nodes.length > 0) for (const version of versionsInUse(cluster.record)) await change.release(version);
  const steps = new Steps();
  const add = <T>(name: string, run: (task: Task) => Promise<T>): Step<T> =>
    steps.add({ id: `install/${name}`, title: `Install ${name}`, failure: 'infrastructure', run });
  const installs = nodes.map((node) =>
    add(node.name, async (task): Promise<BareControlPlane[]> => {
      const machine = await prepareNode(change, assets, node, task);
      const install = (later: Task): Promise<void> => startNode(change, assets, node, machine, later);
      if (node.role === 'control-plane') return [{ node, machine, cameByItself: false, install }];
      await install(task);
      return [];
    }),
  );
  // Always, as a run that was killed may have left it running with nothing on it.
  for (const wanted of balancerMachine(topology)) {
    add(wanted.name, async (task) =>
      installBalancer(await cluster.provider.ensureMachine(wanted, networkOf(spec, topology), task), assets, task),
    );
  }
  await steps.run(context);
  return installs.flatMap(({ value }) => value);
}
