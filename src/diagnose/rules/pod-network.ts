import { conditionOf, nameOf, textAt } from '../../kube/objects.ts';
import type { Cause, Evidence } from '../evidence.ts';
import { lastMatch } from '../lines.ts';
import type { MachineEvidence } from '../machine-evidence.ts';

const code = 'no-cni';
const notReady = /NetworkPluginNotReady|cni plugin not initialized/;
/** The kubelet says it every five seconds. */
const staleAfterMs = 20_000;

export function noCni(evidence: Evidence): Cause[] {
  const { cluster, failure } = evidence.facts;
  const isBrought = cluster.cni === 'none';
  // There the agent writes the config, and its pod must first be scheduled and start.
  const isAgents = cluster.origin !== 'local';
  const graceMs = isAgents ? 45_000 : 5000;
  const nodes = evidence.objects('nodes') ?? [];
  const names = new Set([...evidence.machines.map(({ name }) => name), ...nodes.map(nameOf)]);
  return [...names].flatMap((name): Cause[] => {
    const machine = evidence.machines.find((each) => each.name === name);
    const message = textAt(
      conditionOf(
        nodes.find((node) => nameOf(node) === name),
        'Ready',
      ),
      'message',
    );
    const journal = machine?.journal('kubelet') ?? [];
    const said = lastMatch(journal, notReady);
    const hasConfig = machine?.list('cni').some((file) => /\.(conf|conflist|json)$/.test(file));
    // Either may be out of date for some seconds, but not both.
    const lacks = machine
      ? said && said.agoMs < staleAfterMs && (!hasConfig || (notReady.test(message) && said.agoMs < 6000))
      : notReady.test(message);
    if (!lacks) return machine ? missingPlugin(machine) : [];
    // slipway's own config is written once the node has its range of pod addresses.
    const range = lastMatch(journal, /"Updating Pod CIDR"/);
    const isOverdue = range !== undefined && said !== undefined && range.agoMs - said.agoMs >= graceMs;
    if (!isBrought && !isOverdue && cluster.state !== 'created') return [];
    const cause: Cause = {
      code,
      machine: name,
      cause: `There is no usable CNI config in /etc/cni/net.d, so the node is not Ready and pods get no network.`,
      evidence: [said ?? evidence.lineInJson('api/nodes.json', name, message)],
      fix: isBrought
        ? 'The config has networking.cni: none, so install a CNI of your own, or look at its pods if you have.'
        : isAgents
          ? "Look at the node's pod of slipway-agent, which writes the file."
          : 'Undo any patch of containerd\'s "cni" settings. If the file was removed or damaged, empty that folder and run "systemctl restart containerd kubelet" on the machine, which writes it again.',
      follows: isOverdue && !isBrought ? 'machine' : 'cluster',
      // A create does not wait for the user's CNI.
      isIntended: isBrought && cluster.state !== 'created' && failure?.code !== 'install-incomplete',
      hopelessAfterMs: isOverdue && !isBrought ? graceMs : undefined,
    };
    return [cause];
  });
}

function missingPlugin(machine: MachineEvidence): Cause[] {
  const pattern = /failed to find plugin \\*"([^"\\]+)/;
  const said = lastMatch(machine.journal('kubelet'), pattern);
  const plugin = said && pattern.exec(said.text)?.[1];
  if (!said || said.agoMs > staleAfterMs || machine.runs.some(({ startedAgoMs }) => startedAgoMs < said.agoMs))
    return [];
  const cause = `The CNI plugin ${plugin} is missing, so pods get no network.`;
  const fix = 'Put it in /opt/cni/bin, and undo any patch of containerd\'s "bin_dir".';
  return [{ code, machine: machine.name, cause, fix, evidence: [said], follows: 'machine', hopelessAfterMs: 25_000 }];
}
