import type { PlacedNode } from '../../assets/topology.ts';
import { topologyOf } from '../../assets/topology.ts';
import { SlipwayError } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import { attempt } from '../../base/process.ts';
import { releaseDeadLeaders, waitForFreshState } from '../../kube/after-boot.ts';
import {
  controlPlaneLack,
  renderControlPlane,
  switchControlPlane,
  waitForControlPlane,
} from '../../node/control-plane.ts';
import { controlKubelet } from '../../node/kubelet.ts';
import { wake } from '../../node/probes.ts';
import { restartNode } from '../../node/restart.ts';
import type { Machine } from '../../providers/provider.ts';
import { systemPath } from '../../release/layout.ts';
import { whileDrained } from '../change/drain.ts';
import { changeOf, type PlannedChange } from '../change/planned.ts';
import { rollControlPlane } from '../change/roll-control-plane.ts';
import { awaitDevices } from '../devices/wait.ts';
import { machineOf, networkOf } from '../infrastructure.ts';
import { requireOthersReady, stepDown } from './membership.ts';
import { waitForKubelet, waitForService } from './ready.ts';
import type { Work } from './work.ts';

export function updateControlPlane(work: Work, { name, details }: PlannedChange): Promise<void> {
  return work.step(`control-plane/${name}`, `Restart the control plane on ${name}`, async (task) => {
    await requireOthersReady(work.change, work.node(name), task);
    await roll(work, name, { etcd: details.includes('etcd') }, task);
  });
}

async function roll(work: Work, name: string, options: { etcd: boolean }, task: Task): Promise<void> {
  const member = { node: work.node(name), machine: await work.machine(name, task), cameByItself: false };
  await work.withControlPlaneAssets(name, (assets) => rollControlPlane(work.change, member, assets, options, task));
}

/** All that one node needs a drain for: new settings for its services, and a machine that is reshaped or rebooted. */
export function restartDrained(work: Work, name: string, changes: PlannedChange[]): Promise<void> {
  const { change, options } = work;
  const node = work.node(name);
  const boots = changes.some(({ type }) => type === 'machine');
  return work.step(`restart/${name}`, `${boots ? 'Reboot' : 'Restart the services of'} ${name}`, async (task) => {
    let machine = await work.machine(name, task);
    if (boots && node.role === 'control-plane') await requireOthersReady(change, node, task);
    await whileDrained(change, name, options, task, async () => {
      if (changes.some(({ type }) => type === 'kubelet')) {
        await work.withKubeletAssets(name, (assets) => restartNode(machine, assets, node, task));
        await waitForKubelet(change, machine, task);
      }
      if (boots) machine = await boot(work, node, changes, task);
    });
    await work.withKubeletAssets(name, ({ inputs }) => waitForService(change, inputs, machine, task));
    await awaitDevices(change.client, { spec: work.goal, nodes: [name] }, task);
  });
}

/** Gives the machine once it is back in service. */
async function boot(work: Work, node: PlacedNode, changes: PlannedChange[], task: Task): Promise<Machine> {
  await work.account({ owed: changes });
  await shutDown(work, node, task);
  const machine = await bootMachine(work, node, task);
  await waitUntilBack(work, node, machine, task);
  return machine;
}

export async function waitUntilBack({ change }: Work, node: PlacedNode, machine: Machine, task: Task): Promise<void> {
  const boots = new Map([[node.name, (await wake(machine, task)) ?? 0]]);
  if (node.role === 'control-plane') {
    await waitForControlPlane(machine, task);
    await releaseDeadLeaders(change.client, boots, task);
  }
  await waitForKubelet(change, machine, task);
  await waitForFreshState(change.client, boots, task);
}

/** Stops the kubelet, and a control plane gracefully, so that both come back with the machine and unaided. */
export async function shutDown(work: Work, node: PlacedNode, task: Task): Promise<void> {
  const machine = await work.machine(node.name, task);
  const isControlPlane = node.role === 'control-plane';
  if (isControlPlane) {
    await work.withControlPlaneAssets(node.name, (assets) => renderControlPlane(machine, assets, node, task));
    await stepDown(work.change, node, machine, { etcd: true }, task);
  }
  await controlKubelet(machine, 'stop', task);
  if (isControlPlane) await switchControlPlane(machine, { etcd: true }, task);
}

/** A local machine comes back with the spec's mounts and limits, and the ports that were last published. */
export function bootMachine({ change }: Work, node: PlacedNode, task: Task): Promise<Machine> {
  const { provider, record } = change.cluster;
  task.progress('booting');
  const booted =
    provider.local?.reshape(machineOf(node), networkOf(record.spec, topologyOf(record.spec)), task) ??
    provider.rebootMachine?.(node.name, task);
  if (!booted) throw new RangeError(`the provider cannot boot ${node.name}`);
  return booted;
}

/** It does not wait for them, as each may need the others. One that turns out to have no installation is lost. */
export function startNodes(work: Work, names: string[]): Promise<void> {
  const { provider, record } = work.change.cluster;
  const isUnfinished = (name: string): boolean => record.owed?.some((one) => one.name === name) ?? false;
  return work.stepsFor(names, { id: 'machine', title: (name) => `Start ${name}` }, async (node, { inputs }, task) => {
    const machine = await provider.ensureMachine(machineOf(node), networkOf(inputs.spec, inputs.topology), task);
    if ((await wake(machine, task)) !== undefined || isUnfinished(node.name)) return;
    throw new SlipwayError('disk-lost', `${node.name} has started, but its disk holds no node.`, {
      hint: `"slipway replace node --name ${record.name} ${node.name}" makes it anew.`,
    });
  });
}

/**
 * A run that was killed, or a setting that was bad, may have left a node's services down. There is nothing to drain
 * or to watch then, and perhaps no API, so they get the record's settings at once. Gives what that has done.
 */
export function revive(work: Work, name: string): Promise<PlannedChange[]> {
  const node = work.node(name);
  return work.step(`revive/${name}`, `Look at what was left of ${name}`, async (task) => {
    const machine = await work.machine(name, task);
    const done: PlannedChange[] = [];
    const health = [
      'curl',
      '--silent',
      '--fail',
      '--noproxy',
      '*',
      '--max-time',
      '5',
      'http://127.0.0.1:10248/healthz',
    ];
    if ((await attempt(machine.wrap(['env', `PATH=${systemPath}`, ...health]), { task, env: machine.env })).exitCode) {
      await work.withKubeletAssets(name, (assets) => restartNode(machine, assets, node, task));
      done.push(changeOf('update', 'kubelet', name));
    }
    if (node.role === 'control-plane' && (await controlPlaneLack(machine, task).catch(() => 'it crashes'))) {
      await roll(work, name, { etcd: true }, task);
      done.push(changeOf('update', 'control-plane', name));
    }
    return done;
  });
}
