import type { AssetInputs } from '../assets/graph.ts';
import { runsCoreDns } from '../assets/manifests.ts';
import type { Task } from '../base/events.ts';
import { attempt } from '../base/process.ts';
import { runInline } from '../providers/inline.ts';
import type { Machine } from '../providers/provider.ts';
import { familiesOf } from '../spec/addresses.ts';
import { podRouting } from '../spec/cloud.ts';
import { runScript } from './scripts.ts';

/** What a node still lacks before its pods can use the cluster's network, seen from the node itself. */
export async function missingForService(
  machine: Machine,
  inputs: AssetInputs,
  task: Task,
): Promise<string | undefined> {
  const { spec, topology } = inputs;
  const families = familiesOf(spec.networking);
  const record = families[0] === 'ipv6' ? 'aaaa' : 'a';
  // A query that is lost while the Service comes up costs this long. Only hosts can be far apart.
  const patience = inputs.traits.ownSystem ? '2' : '0.3';
  const lookup = runsCoreDns(inputs)
    ? [`kubernetes.default.svc.${spec.networking.dnsDomain}`, topology.dnsServiceAddress, record, patience]
    : [];
  const routes = podRouting(spec) === 'network' ? 0 : (topology.nodes.length - 1) * families.length;
  const args = [String(routes), ...lookup];
  return (
    (await runScript(machine, { script: 'serving.sh', args, purpose: `probe ${machine.name}` }, task)).trim() ||
    undefined
  );
}

/** Starts a node's services, and gives its boot time by its own clock. Nothing if its disk holds no installation. */
export async function wake(machine: Machine, task: Task): Promise<number | undefined> {
  const seconds = await runInline(machine, { script: 'wake.sh', purpose: `probe ${machine.name}` }, task);
  return seconds.trim() ? Number(seconds) * 1000 : undefined;
}

/** `kernelAccess` can drop slipway's own user namespace, but not one that the host or the engine is in. */
export async function warnIfNoBpffs(machine: Machine, task: Task): Promise<void> {
  const { exitCode } = await attempt(machine.wrap(['mountpoint', '-q', '/sys/fs/bpf']), { task, env: machine.env });
  if (exitCode === 0) return;
  const message = `The kernel gave ${machine.name} no bpffs, as happens inside a user namespace. An eBPF CNI will not start.`;
  task.emit({ type: 'warning', code: 'no-bpffs', message });
}
