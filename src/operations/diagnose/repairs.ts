import type { Finding } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import { Applier } from '../../kube/apply.ts';
import { nameOf } from '../../kube/objects.ts';
import { staticPods } from '../../kube/static-pods.ts';
import { installBalancer } from '../../node/install.ts';
import { stagePrograms } from '../../node/programs.ts';
import { restartNode } from '../../node/restart.ts';
import { runScript } from '../../node/scripts.ts';
import { virtualAddressService } from '../../node/virtual-address.ts';
import type { Machine } from '../../providers/provider.ts';
import { machineOrigin } from '../../spec/providers.ts';
import { restartControlPlanes } from '../certificates/cold-restart.ts';
import { rotate } from '../certificates/rotate.ts';
import type { Change } from '../change/change.ts';
import { type Member, membersOf } from '../change/members.ts';
import { kubeletVersion, versionsInUse } from '../change/versions.ts';
import { ownAddons } from '../manifests-on-disk.ts';
import { startMachines } from '../power/start.ts';
import type { ClusterRecord } from '../record.ts';
import { runStep } from '../steps.ts';

export interface Repair {
  action: string;
  /** Null for one that is made once, whatever the machines. */
  machine: string | null;
  run(change: Change): Promise<unknown>;
}

interface Fault extends Pick<Finding, 'cause'> {
  /** Empty unless it is one that slipway installed, as another's files are not in the folder. */
  node: string;
  isOnBalancer: boolean;
  record: ClusterRecord;
}

const asideFolder = '/var/lib/slipway/before-repair';

/** By a finding's code. None removes data, and what no row gives a repair for is left. */
export const repairs: Record<string, (fault: Fault) => Repair | false> = {
  'machine-down': start,
  'api-unreachable': start,
  'balancer-down': (fault) =>
    fault.isOnBalancer ? restoreBalancer(fault) : fault.cause.includes('holds the virtual') && startKeepalived,
  'certificate-expired': ({ cause }) => !/[/-]ca\.crt /.test(cause) && renewCertificates,
  'runtime-stopped': ({ node }) => startService(node, 'containerd'),
  'kubelet-stopped': ({ node }) => startService(node, 'kubelet'),
  'bad-flag': restoreProgram,
  'component-crashing': restoreProgram,
  'component-not-running': restoreProgram,
  'image-missing': restoreImage,
  'no-cni': restoreCni,
  'addon-missing': () => restoreAddons,
};

function inStep(
  action: string,
  machine: string | null,
  work: (change: Change, task: Task) => Promise<unknown>,
): Repair {
  const step = { id: `repair/${machine ?? 'cluster'}`, title: machine ? `${action} on ${machine}` : action };
  const run = (change: Change): Promise<unknown> =>
    runStep(change.context, { ...step, failure: 'other', run: (task) => work(change, task) });
  return { action, machine, run };
}

function onNode(
  action: string,
  name: string,
  work: (change: Change, member: Member, task: Task) => Promise<unknown>,
): Repair | false {
  if (name === '') return false;
  return inStep(action, name, async (change, task) => {
    for (const member of await membersOf(change, task, (place) => place.name === name))
      await work(change, member, task);
  });
}

function script(machine: Machine, name: string, args: string[], task: Task): Promise<string> {
  return runScript(machine, { script: name, args, purpose: `repair ${machine.name}` }, task);
}

function start({ record }: Fault): Repair | false {
  const run = (change: Change): Promise<unknown> =>
    startMachines(change, { serve: false }).then(() => change.reconnect());
  return machineOrigin(record.spec) === 'local' && { action: 'Start what has stopped', machine: null, run };
}

function restoreBalancer(fault: Fault): Repair | false {
  if (!fault.cause.startsWith('haproxy')) return start(fault);
  return inStep("Write haproxy's config again and start it", null, (change, task) =>
    change.withAssets(fault.record.release.version, async (assets) => {
      const machine = await change.cluster.provider.machine(assets.inputs.topology.balancer?.name ?? '', task.signal);
      await installBalancer(machine, assets, task);
    }),
  );
}

const startKeepalived = inStep('Start keepalived on the control planes', null, async (change, task) => {
  for (const { machine } of await membersOf(change, task, ({ role }) => role === 'control-plane'))
    await script(machine, 'start.sh', [virtualAddressService], task);
});

const renewCertificates: Repair = {
  action: 'Renew every certificate',
  machine: null,
  run: (change) => rotate(change, {}),
};

function startService(node: string, service: string): Repair | false {
  return onNode(`Enable and start ${service}`, node, (_, { machine }, task) =>
    script(machine, 'start.sh', [service], task),
  );
}

/** These findings begin with the program's name. */
function restoreProgram(fault: Fault): Repair | false {
  const [program = ''] = fault.cause.split(' ');
  return program === 'kubelet' || program === 'containerd' ? restoreServices(fault) : restoreStaticPod(fault, program);
}

/** Only an unfinished upgrade or apply knows what the node is to run. */
function isInAnothersHands({ node, record }: Fault): boolean {
  return record.upgrades?.at(-1)?.moving.some(({ nodes }) => nodes.includes(node)) || Boolean(record.owed?.length);
}

function restoreServices(fault: Fault): Repair | false {
  if (isInAnothersHands(fault)) return false;
  const name = fault.node;
  const action = `Write containerd's and the kubelet's configs again (the old ones are in ${asideFolder})`;
  return onNode(action, name, async (change, { machine, node }, task) => {
    await script(machine, 'keep-aside.sh', [asideFolder, 'services'], task);
    await change.withAssets(kubeletVersion(change.cluster.record, name), (assets) =>
      restartNode(machine, assets, node, task),
    );
  });
}

function restoreStaticPod(fault: Fault, program: string): Repair | false {
  if (isInAnothersHands(fault) || !staticPods.includes(program)) return false;
  const etcd = program === 'etcd';
  const action = `Render the static pods again${etcd ? ", etcd's too" : ''} (the old ones are in ${asideFolder})`;
  return onNode(action, fault.node, async (change, member, task) => {
    await script(member.machine, 'keep-aside.sh', [asideFolder, 'static-pods'], task);
    await restartControlPlanes(change, [member], { etcd }, task);
  });
}

function restoreImage(fault: Fault): Repair | false {
  const [, name = '', tag = ''] = /^The image localhost\/slipway\/([^:]+):(\S+)/.exec(fault.cause) ?? [];
  // No image of slipway's has such a tag, so the pod is at fault.
  if (!/^v?[\d.]+$/.test(tag)) return restoreStaticPod(fault, name);
  return onNode("Import slipway's images again", fault.node, async (change, { machine }, task) => {
    for (const version of versionsInUse(fault.record))
      await stagePrograms(machine, await change.release(version), task);
  });
}

function restoreCni(fault: Fault): Repair | false {
  const { spec } = fault.record;
  if (spec.networking.cni !== 'slipway') return false;
  return machineOrigin(spec) === 'local' ? restoreServices(fault) : restartAgent(fault.node);
}

function restartAgent(name: string): Repair | false {
  const query = `labelSelector=k8s-app%3Dslipway-agent&fieldSelector=spec.nodeName%3D${name}`;
  return onNode('Restart the agent, which writes the CNI config,', name, ({ client }, _, { signal }) =>
    client.text('DELETE', `/api/v1/namespaces/kube-system/pods?${query}`, { signal }),
  );
}

const restoreAddons = inStep('Make the missing add-ons again', null, async ({ cluster, client }, task) => {
  const applier = new Applier(client);
  for (const { workload, objects } of await ownAddons(cluster)) {
    if (await applier.find(workload, task.signal)) continue;
    task.progress(nameOf(workload));
    // What is left of it may hold the user's changes.
    for (const object of objects)
      if (!(await applier.find(object, task.signal))) await applier.applyAll([object], task);
  }
});
