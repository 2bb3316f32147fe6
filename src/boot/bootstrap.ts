import type { PlanOf } from '../assets/boot/plan.ts';
import { clusterConfiguration, initConfiguration, kubeadmText, staticPodPatchesFolder } from '../assets/kubeadm.ts';
import { messageOf } from '../base/errors.ts';
import type { Task } from '../base/events.ts';
import { writeAtomically } from '../base/files.ts';
import { run } from '../base/process.ts';
import { Pending, waitFor } from '../base/wait.ts';
import { Applier } from '../kube/apply.ts';
import { bootstrapPath } from '../kube/bootstrap.ts';
import { type KubeClient, unlessStatus } from '../kube/client.ts';
import { textAt } from '../kube/objects.ts';
import { waitOnApi } from '../kube/waits.ts';
import { secret } from '../node/entries.ts';
import { runScript } from '../node/scripts.ts';
import { ingressServices, virtualAddressService } from '../node/virtual-address.ts';
import type { Taint } from '../spec/spec.ts';
import { AddedManifests } from './added-manifests.ts';
import { bundleService } from './bundle-server.ts';
import { sshHostKey } from './describe-node.ts';
import { leaveEtcd } from './etcd.ts';
import { clientAt, failingForGood, furnish, startControlPlane, waitForEndpoint } from './found.ts';
import type { Progress } from './progress.ts';
import { StatusBoard } from './status.ts';
import { standingControlPlanes } from './successors.ts';
import { machine, type ThisNode, thisNode } from './this-node.ts';

type Plan = PlanOf<'bootstrap'>;

const taint: Taint = { key: 'slipway/bootstrap', effect: 'NoSchedule' };
/** kubeadm's upload lasts two hours. */
const uploadRenewalMs = 3_600_000;

/** Runs the cluster until its control planes can, leaves it, and wipes itself when told to. */
export async function runBootstrap(plan: Plan, progress: Progress, task: Task): Promise<void> {
  const group = { ...plan.settings.spec.controlPlane, taints: [taint], devices: [] };
  const self = await thisNode(plan.settings, { pool: 'control-plane', group, founds: true }, progress, task);
  const added = new AddedManifests(plan.added);

  if (!progress.has('relieved')) {
    const client = await clientAt(self, self.node);
    const board = new StatusBoard(client, task);
    if (!progress.has('founded')) {
      await prepareToLeaveGently(self);
      await startControlPlane(self, task);
      await board.set({ status: 'progressing', address: self.node.address, hostKey: await sshHostKey() });
      await failingForGood(board, furnish(self, plan, client, board.task));
      await progress.reach('founded');
    }
    const successors = await failingForGood(board, admitControlPlanes(self, plan, added, client, board.task));
    await board.set({ message: 'handing over to the control planes' });
    await progress.reach('relieved', { successors });
  }

  const client = await clientAt(self, self.assets.inputs.topology.api);
  const board = new StatusBoard(client, task);
  if (!progress.has('left')) {
    await leave(self, progress.notes.successors ?? [], client, board.task);
    await progress.reach('left');
  }
  await waitForTeardown(added, client, board, task);
  await runScript(machine, { script: 'retire.sh', args: ['wipe'], purpose: "wipe the cluster's keys" }, task);
  await board.set({ teardown: 'done' });
  task.progress('the keys are wiped; powering off');
  await run(machine.wrap(['systemctl', 'poweroff', '--no-block']), { task, env: machine.env });
}

/** When it is stopped, this API server first gives a balancer time to notice, and then ends its watches in good order. */
async function prepareToLeaveGently({ assets }: ThisNode): Promise<void> {
  const hasBalancer = assets.inputs.spec.networking.apiServer.virtualAddress === undefined;
  const flags = ['--shutdown-watch-termination-grace-period=1s', `--shutdown-delay-duration=${hasBalancer ? 20 : 0}s`];
  const patch = flags.map((value) => ({ op: 'add', path: '/spec/containers/0/command/-', value }));
  await writeAtomically(`${staticPodPatchesFolder}/kube-apiserver-leaving+json.json`, JSON.stringify(patch));
}

/** Lets machines join, and gives the control planes' addresses once there are enough. */
async function admitControlPlanes(
  self: ThisNode,
  plan: Plan,
  added: AddedManifests,
  client: KubeClient,
  task: Task,
): Promise<string[]> {
  await waitForEndpoint(self, self.node.address, task);
  await uploadCertificates(self, plan.certificateKey, task);
  let uploaded = Date.now();
  // The token goes last: a machine that it lets in finds all else in place.
  await new Applier(client).applyAll(plan.admission, task);
  const probe = async (): Promise<string[] | Pending> => {
    if (Date.now() - uploaded > uploadRenewalMs) {
      await uploadCertificates(self, plan.certificateKey, task);
      uploaded = Date.now();
    }
    await added.offer(client);
    return standingControlPlanes(self, client, task).catch(
      (error: unknown) => new Pending(`etcd and the API (${messageOf(error).split('\n').at(-1)})`),
    );
  };
  return waitFor(task, probe, 1000);
}

async function uploadCertificates({ assets, node }: ThisNode, certificateKey: string, task: Task): Promise<void> {
  const { inputs } = assets;
  const config = kubeadmText(inputs, { ...initConfiguration(node), certificateKey }, clusterConfiguration(inputs));
  const path = '/etc/kubernetes/slipway/upload.yaml';
  const purpose = "upload the cluster's keys for the control planes";
  await runScript(machine, { script: 'upload-keys.sh', args: [path], files: [secret(path, config)], purpose }, task);
}

async function leave(self: ThisNode, successors: string[], client: KubeClient, task: Task): Promise<void> {
  const { name, address } = self.node;
  const retire = (purpose: string, ...args: string[]): Promise<string> =>
    runScript(machine, { script: 'retire.sh', args, purpose }, task);
  await retire('give up the endpoint', 'endpoint', virtualAddressService, ...ingressServices, bundleService);
  await waitForEndpoint(self, 'the control planes', task);
  await leaveEtcd(address, successors, task);
  await retire('stop the bootstrap node', 'node');
  const leftovers = [
    `/api/v1/nodes/${name}`,
    // With no kubelet to confirm their end, they would linger for a minute.
    `/api/v1/namespaces/kube-system/pods?gracePeriodSeconds=0&fieldSelector=spec.nodeName%3D${name}`,
    '/api/v1/namespaces/kube-system/secrets/kubeadm-certs',
  ];
  for (const path of leftovers) await waitOnApi(task, () => unlessStatus([404], client.text('DELETE', path)));
}

/** Beside `complete`, a message means that an added manifest is not applied yet. */
async function waitForTeardown(
  added: AddedManifests,
  client: KubeClient,
  board: StatusBoard,
  task: Task,
): Promise<void> {
  let said: string | undefined;
  const probe = async (): Promise<true | Pending> => {
    // The cluster stands, so even a refusal is now only worth a message.
    const message = await added.offer(client).catch(messageOf);
    if (message !== said) await board.set({ status: 'complete', message });
    said = message;
    const status = await client.json('GET', bootstrapPath).catch(() => undefined);
    return (
      textAt(status, 'data', 'teardown') !== '' || new Pending('"slipway destroy bootstrap", as bootstrap is complete')
    );
  };
  await waitFor(task, probe, 1000);
}
