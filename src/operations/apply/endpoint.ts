// The ways to the API and to the nodes' ports: the balancer, the certificate that names it, and who is told of it.
import { apiPort, apiUrl, publicApiUrl, topologyOf } from '../../assets/topology.ts';
import type { Task } from '../../base/events.ts';
import { attempt } from '../../base/process.ts';
import { Pending, waitFor } from '../../base/wait.ts';
import { controlPlaneFiles, kubeletSettings } from '../../node/files.ts';
import { installBalancer } from '../../node/install.ts';
import { runScript } from '../../node/scripts.ts';
import { installVirtualAddresses, removeVirtualAddresses } from '../../node/virtual-address.ts';
import type { Republished } from '../../providers/provider.ts';
import { systemPath } from '../../release/layout.ts';
import { machineOrigin } from '../../spec/providers.ts';
import { changeOf, type PlannedChange } from '../change/planned.ts';
import { handOverStep } from '../hand-over.ts';
import { balancerMachine, networkOf, publishedAt } from '../infrastructure.ts';
import { writeKubeconfig } from '../stages/early-kubeconfig.ts';
import { runStep } from '../steps.ts';
import { bootMachine, restartDrained, shutDown, waitUntilBack } from './restart-nodes.ts';
import type { Work } from './work.ts';

/** An API server takes up a new certificate while it runs. Where the endpoint is not slipway's balancer, users move to it too. */
export async function updateCertificate(work: Work, name: string): Promise<void> {
  const { cluster, context } = work.change;
  const isLocal = machineOrigin(cluster.record.spec) === 'local';
  const node = work.node(name);
  await work.step(`certificate/${name}`, `Name the API's new address in the certificate of ${name}`, (task) =>
    work.withControlPlaneAssets(name, async (assets) => {
      const machine = await work.machine(name, task);
      const files = await controlPlaneFiles(assets, node);
      await runScript(machine, { script: 'start.sh', files, purpose: `send ${name} its certificate` }, task);
      await installVirtualAddresses(machine, assets.inputs, node, task);
      const url = apiUrl(assets.inputs.topology.api);
      const probe = machine.wrap([
        'env',
        ...[`PATH=${systemPath}`, 'curl', '--silent', '--noproxy', '*', '--max-time', '5'],
        ...[
          '--cacert',
          '/etc/kubernetes/pki/ca.crt',
          ...(isLocal ? ['--connect-to', `::127.0.0.1:${apiPort}`] : []),
          url,
        ],
      ]);
      const isThere = async (): Promise<boolean> => (await attempt(probe, { task, env: machine.env })).exitCode === 0;
      await waitFor(task, async () => (await isThere()) || new Pending(`${name} to answer at ${url}`), 250);
      if (isLocal) return;
      await cluster.update({ server: publicApiUrl(cluster.record.spec) });
      await writeKubeconfig(cluster, assets, task.emit);
      await work.change.reconnect();
    }),
  );
  if (!isLocal) for (const file of cluster.record.kubeconfigFiles) await runStep(context, handOverStep(cluster, file));
}

/** Restarts kubelets with the API's address and no other new setting, which their pods do not notice. */
export function repointKubelets(work: Work, names: string[]): Promise<void> {
  const step = { id: 'kubeconfig', title: (name: string): string => `Point ${name} at the API` };
  return work.stepsFor(names, step, async (node, assets, task) => {
    const files = (await kubeletSettings(assets, node)).filter(({ path }) => path.endsWith('/kubelet.conf'));
    const call = { script: 'restart-node.sh', args: ['kubelet'], files, purpose: `restart ${node.name}'s kubelet` };
    await runScript(await work.machine(node.name, task), call, task);
  });
}

/** The details of each change name the routers that differ. The others run on. */
export function updateIngress(work: Work, names: string[], changes: PlannedChange[]): Promise<void> {
  const step = { id: 'ingress', title: (name: string): string => `Give ${name} the ingress addresses` };
  return work.stepsFor(names, step, async (node, { inputs }, task) => {
    const machine = await work.machine(node.name, task);
    const own = changes.find(({ type, name }) => type === 'ingress' && name === node.name);
    await removeVirtualAddresses(machine, own?.details ?? [], task);
    await installVirtualAddresses(machine, inputs, node, task);
  });
}

/** Makes the balancer, or has it read the list of control planes again. */
export async function ensureBalancer(work: Work, { action }: PlannedChange): Promise<void> {
  const { change } = work;
  const { cluster } = change;
  const run = async (task: Task): Promise<void> => {
    await change.withAssets(cluster.record.release.version, async (assets) => {
      const { spec, topology } = assets.inputs;
      for (const wanted of balancerMachine(topology)) {
        const network = networkOf(spec, topology);
        await installBalancer(await cluster.provider.ensureMachine(wanted, network, task), assets, task);
      }
    });
    if (action === 'create') await moveApiPort(work, task);
  };
  await change.release(cluster.record.release.version);
  await work.step('balancer', "Set up the API's balancer", run, 'infrastructure');
}

export function deleteBalancer(work: Work, name: string): Promise<void> {
  const run = async (task: Task): Promise<void> => {
    const remove = async (): Promise<void> => work.change.cluster.provider.removeMachine?.(name, task);
    await moveApiPort(work, task, remove);
  };
  return work.step('balancer', "Remove the API's balancer", run, 'infrastructure');
}

/** The host port stays. Where it is a machine's own, as on an engine, the API is away while that machine boots. */
async function moveApiPort(work: Work, task: Task, removeBalancer?: () => Promise<void>): Promise<void> {
  const { provider, record } = work.change.cluster;
  const topology = topologyOf(record.spec);
  const [first] = topology.controlPlanes;
  const { toReshape } = await republish(work, task);
  const reshape = changeOf('update', 'machine', first.name, 'ports');
  const boots = toReshape.includes(first.name);
  if (boots) {
    await work.account({ owed: [reshape] });
    await shutDown(work, first, task);
  }
  await removeBalancer?.();
  const machine = boots && (await bootMachine(work, first, task));
  for (const balancer of balancerMachine(topology).filter(({ name }) => toReshape.includes(name)))
    await provider.local?.reshape(balancer, networkOf(record.spec, topology), task);
  if (!machine) return;
  await waitUntilBack(work, first, machine, task);
  await work.account({ done: [reshape] });
}

async function republish({ change }: Work, task: Task): Promise<Republished> {
  const { provider, record } = change.cluster;
  if (!provider.local) throw new RangeError('only local machines have published ports');
  const republished = await provider.local.republish(networkOf(record.spec, topologyOf(record.spec)), task);
  change.client.dropIdleConnections();
  return republished;
}

/** `watching` is given the restarts, if the provider needs any. */
export async function updatePorts(
  work: Work,
  watching: (restarts: () => Promise<void>) => Promise<void>,
): Promise<void> {
  const { cluster } = work.change;
  const topology = topologyOf(cluster.record.spec);
  const { ports, toReshape } = await work.step(
    'ports',
    'Publish ports',
    (task) => republish(work, task),
    'infrastructure',
  );
  const published = publishedAt(ports, topology);
  const givesUpPort = (name: string): boolean =>
    cluster.record.ports.some(
      (old) => old.node === name && published.ports.some((now) => now.hostPort === old.hostPort && now.node !== name),
    );
  const names = topology.nodes.map(({ name }) => name).filter((name) => toReshape.includes(name));
  const restarts = async (): Promise<void> => {
    for (const name of names.toSorted((a, b) => Number(givesUpPort(b)) - Number(givesUpPort(a)))) {
      const reshape = changeOf('update', 'machine', name, 'ports');
      await restartDrained(work, name, [reshape]);
      await work.account({ done: [reshape] });
    }
  };
  if (names.length > 0) await watching(restarts);
  await cluster.update(published);
}
