import { topologyOf } from '../../assets/topology.ts';
import { SlipwayError } from '../../base/errors.ts';
import { briefTask, quietTask } from '../../base/events.ts';
import { someOf } from '../../base/words.ts';
import { restoreHint } from '../apply/preconditions.ts';
import { replaceLostNodes } from '../apply/repair.ts';
import type { Change } from '../change/change.ts';
import { makes } from '../change/planned.ts';
import { disksToErase } from '../cloud/erase.ts';
import { machineStates } from '../machine-states.ts';
import { startMachines } from '../power/start.ts';
import type { ClusterRecord } from '../record.ts';

/** The control planes that were being made anew, if that is all that the record owes. */
export function halfRestored({ spec, owed = [] }: ClusterRecord): string[] {
  const controlPlanes = topologyOf(spec).controlPlanes.map(({ name }) => name);
  return owed.every((one) => makes(one) && controlPlanes.includes(one.name)) ? owed.map(({ name }) => name) : [];
}

/** With a control plane missing, stopping another would cost the quorum. So it is brought back first, if `mayRestore`. */
export async function requireAllMachines(change: Change, { mayRestore }: { mayRestore: boolean }): Promise<void> {
  const { cluster, context } = change;
  const { name, spec } = cluster.record;
  const states = await machineStates(cluster, briefTask(context.signal));
  const those = (state: string): string[] => [...states].flatMap(([machine, is]) => (is === state ? [machine] : []));
  const [stopped, lost] = [those('stopped'), those('lost')];
  const refusal = (message: string, hint: string): SlipwayError =>
    new SlipwayError('machine-missing', message, { kind: 'unstable', hint });

  const unreachable = those('unreachable');
  if (unreachable.length > 0) {
    const hint = `"slipway doctor --name ${name}" says why. A host that is gone for good can be taken out of the config, with "slipway apply --force".`;
    throw refusal(`The host of ${someOf(unreachable)} cannot be reached.`, hint);
  }
  if (stopped.length > 0 && (!mayRestore || those('running').length === 0))
    throw refusal(`${someOf(stopped)} must be running.`, `"slipway start --name ${name}" starts what has stopped.`);
  const controlPlanes = topologyOf(spec).controlPlanes.map((node) => node.name);
  const restorable = mayRestore ? lost.filter((machine) => controlPlanes.includes(machine)) : [];
  if (restorable.length * 2 >= controlPlanes.length)
    throw refusal(`Without ${someOf(restorable)}, etcd has no quorum.`, restoreHint(name));
  // An upgrade asks no questions.
  const made = halfRestored(cluster.record).filter((machine) => !lost.includes(machine));
  const erased = await disksToErase(cluster.provider, { replaced: restorable, made }, quietTask(context.signal));
  const missing = [...made, ...lost];
  if (restorable.length < lost.length || erased.length > 0)
    throw refusal(`The cluster has lost ${someOf(missing)}.`, `"slipway apply --name ${name}" replaces what is lost.`);

  if (stopped.length > 0) await startMachines(change).then(() => change.reconnect());
  if (missing.length === 0) return;
  context.emit({ type: 'notice', message: `Restoring ${someOf(missing)} first` });
  await replaceLostNodes(change, lost, made);
}
