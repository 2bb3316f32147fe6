import { type Json, listAt } from '../../base/json.ts';
import { catchUpMs, mayAwaitKubelet } from '../../kube/back-off.ts';
import { conditionOf, isReady, nameOf, podState, textAt } from '../../kube/objects.ts';
import { staticPods } from '../../kube/static-pods.ts';
import { isSystemPod } from '../collect/api.ts';
import type { Cause, Evidence } from '../evidence.ts';
import { lastMatch } from '../lines.ts';
import type { MachineEvidence } from '../machine-evidence.ts';
import { startCommand } from './access.ts';

// So that an unhealthy cluster never passes, these say what is amiss where no rule knows why.

const symptom = { isSymptom: true, follows: 'cluster' } as const;
/** For what has just been started. */
const graceMs = 90_000;

export function apiDown(evidence: Evidence): Cause[] {
  const [health, ...checks] = evidence.lines('api/readyz.txt');
  if (!health || health.text === 'ready') return [];
  const { name, origin } = evidence.facts.cluster;
  const inside = evidence.machines.flatMap((machine) => machine.probes('endpoint')).find(({ isUp }) => isUp);
  if (inside && health.text.startsWith('unreachable')) {
    const cause = 'The API serves the nodes, but not the host where slipway ran.';
    const fix =
      origin === 'local'
        ? `${startCommand(evidence.facts.cluster)} publishes its port again.`
        : "Look at this host's route to the API's endpoint, its DNS and its firewall.";
    return [{ ...symptom, code: 'api-unreachable', cause, fix, evidence: [health, inside.line] }];
  }
  if (evidence.machines.length > 0 && !evidence.machines.some((machine) => machine.unit('kubelet'))) {
    const fix =
      origin === 'self-booting'
        ? 'Read the journals of cloud-final and slipway-boot.'
        : `"slipway create cluster --name ${name}" installs it.`;
    return [
      {
        ...symptom,
        code: 'api-down',
        cause: 'Kubernetes is not installed on any machine that answered.',
        fix,
        evidence: [health],
      },
    ];
  }
  const failing = checks.filter(({ text }) => text.startsWith('[-]')).slice(0, 3);
  const cause = health.text.startsWith('unreachable') ? 'The API does not answer.' : 'The API is not ready.';
  const fix =
    evidence.facts.machines.length > 0
      ? 'Read the logs of etcd and kube-apiserver, which "slipway gather" puts in machines/*/pods. If etcd has lost its data or its quorum for good, "slipway snapshot restore" brings the cluster back.'
      : 'No machine is known yet. Name them to "slipway gather" with --bootstrap and --master.';
  return [{ ...symptom, code: 'api-down', cause, fix, evidence: [health, ...failing] }];
}

export function unreadyParts(evidence: Evidence): Cause[] {
  const ofMachines = [...evidence.machines.flatMap(controlPlaneGaps), ...unreadyNodes(evidence)];
  const pods = unreadyPods(evidence).filter((pod) => !ofMachines.some(({ machine }) => machine === pod.machine));
  return [...ofMachines, ...pods];
}

function controlPlaneGaps(machine: MachineEvidence): Cause[] {
  if (machine.facts.role !== 'control-plane' || !machine.apiProbe) return [];
  const { runs, apiProbe } = machine;
  const about = { ...symptom, machine: machine.name };
  const complaint = lastMatch(machine.journal('kubelet'), /^E\d{4} .*(manifests|Error syncing pod)/);
  // With none at all, containerd may only keep its records elsewhere.
  const absent = runs.length > 0 && staticPods.find((name) => !runs.some((run) => run.container === name && !run.end));
  if (absent) {
    const ended = runs.find(({ container }) => container === absent);
    const fix = `Look at /etc/kubernetes/manifests/${absent}.yaml, the pod's log and the kubelet's journal. "slipway doctor --fix" renders the static pods again.`;
    const evidence = [ended?.line ?? complaint ?? apiProbe.line];
    return [{ ...about, code: 'component-not-running', cause: `${absent} is not running.`, fix, evidence }];
  }
  const isStarting = runs.some(
    (run) => run.container === 'kube-apiserver' && run.restarts === 0 && run.startedAgoMs < graceMs,
  );
  if (apiProbe.isUp || isStarting) return [];
  const fix = 'Read the logs of etcd and kube-apiserver there, and look at its load.';
  return [
    { ...about, code: 'api-server-not-ready', cause: 'The API server is not ready.', fix, evidence: [apiProbe.line] },
  ];
}

function unreadyNodes(evidence: Evidence): Cause[] {
  const { machines, cluster } = evidence.facts;
  const nodes = evidence.objects('nodes');
  const [health] = evidence.lines('api/readyz.txt');
  if (!nodes) {
    const fix = 'Read the logs of etcd and kube-apiserver, and look at the load of their machines.';
    return health
      ? [{ ...symptom, code: 'api-down', cause: 'The API does not list the nodes.', fix, evidence: [] }]
      : [];
  }
  const fix = "Read the kubelet's journal there, and see that the machine is up and reaches the API.";
  const unready = nodes.flatMap((node): Cause[] => {
    const pressure = ['DiskPressure', 'MemoryPressure', 'PIDPressure']
      .map((type) => conditionOf(node, type))
      .find((condition) => textAt(condition, 'status') === 'True');
    if (isReady(node) && !pressure) return [];
    const message = textAt(pressure ?? conditionOf(node, 'Ready'), 'message');
    const shown = { machine: nameOf(node), evidence: [evidence.lineInJson('api/nodes.json', nameOf(node), message)] };
    return [{ ...symptom, ...shown, code: 'node-not-ready', cause: `The node takes no pods: ${message}`, fix }];
  });
  // A machine may have joined again under another name.
  const isRegistered = ({ name, address }: (typeof machines)[number]): boolean =>
    nodes.some(
      (node) =>
        nameOf(node) === name ||
        listAt(node, 'status', 'addresses').some((each) => textAt(each, 'address') === address),
    );
  const missing = machines.filter((machine) => /control-plane|worker/.test(machine.role) && !isRegistered(machine));
  const unregistered = { ...symptom, code: 'node-not-registered', fix };
  const absent = missing.map(({ name }): Cause => {
    const machine = evidence.machines.find((each) => each.name === name);
    const said = lastMatch(machine?.journal('kubelet') ?? [], /^E\d{4} /) ?? machine?.probes('endpoint')[0]?.line;
    return { ...unregistered, machine: name, cause: 'The node is not registered with the API.', evidence: [said] };
  });
  const joined =
    nodes.length - (machines.some(({ role }) => role === 'bootstrap') && cluster.state !== 'created' ? 1 : 0);
  if (absent.length === 0 && cluster.origin === 'self-booting' && joined < cluster.nodeCount) {
    const cause = `Fewer nodes have registered than the ${cluster.nodeCount} that the config has.`;
    absent.push({
      ...unregistered,
      cause,
      evidence: [],
      fix: 'Boot the others, or name them to "slipway gather" with --master.',
    });
  }
  return [...unready, ...absent];
}

function unreadyPods(evidence: Evidence): Cause[] {
  const { gatheredAt, failure, cluster } = evidence.facts;
  const isCatchingUp = evidence.machines.some(({ runs }) =>
    runs.some(({ container, end, startedAgoMs }) => container === 'kube-apiserver' && !end && startedAgoMs < catchUpMs),
  );
  const isFailing = (pod: Json): boolean => {
    if (!isSystemPod(pod) || isReady(pod) || /^(Succeeded|Failed)$/.test(textAt(pod, 'status', 'phase'))) return false;
    if (failure) return !([cluster.cni, cluster.kubeProxy].includes('none') && nameOf(pod).startsWith('coredns-'));
    if (isCatchingUp && mayAwaitKubelet(pod)) return false;
    const since =
      textAt(conditionOf(pod, 'Ready'), 'lastTransitionTime') || textAt(pod, 'metadata', 'creationTimestamp');
    return Date.parse(gatheredAt) - Date.parse(since) > graceMs;
  };
  return (evidence.objects('pods') ?? []).filter(isFailing).map((pod) => ({
    ...symptom,
    code: 'pod-not-ready',
    machine: textAt(pod, 'spec', 'nodeName') || undefined,
    cause: `The system pod ${nameOf(pod)} is not ready (${podState(pod)}).`,
    evidence: [
      evidence.lineInJson('api/pods.json', nameOf(pod), textAt(conditionOf(pod, 'Ready'), 'message') || podState(pod)),
    ],
    fix: `"slipway kubectl --name ${cluster.name} -- -n ${textAt(pod, 'metadata', 'namespace')} describe pod ${nameOf(pod)}" says more.`,
  }));
}
