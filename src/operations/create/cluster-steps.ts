import { setTimeout as sleep } from 'node:timers/promises';
import type { Assets } from '../../assets/graph.ts';
import { builtInManifests, runsCoreDns, runsKubeProxy, userManifests } from '../../assets/manifests.ts';
import type { PlacedNode, Topology } from '../../assets/topology.ts';
import type { Task } from '../../base/events.ts';
import { Pending, waitFor } from '../../base/wait.ts';
import { Applier } from '../../kube/apply.ts';
import type { KubeClient } from '../../kube/client.ts';
import { apiUnreadiness, waitForNamespace, waitForNodes, waitForSystemPod, waitOnApi } from '../../kube/waits.ts';
import { publishJoinSettings } from '../../node/install.ts';
import { failOnCrashLoop, missingForService } from '../../node/probes.ts';
import type { Machine } from '../../providers/provider.ts';
import type { Step, Steps } from '../steps.ts';
import type { MachineSteps } from './machine-steps.ts';

/** The second half of create: from running services to a cluster that serves. Gives the steps that end it. */
export function addClusterSteps(
  steps: Steps,
  assets: Assets,
  earlier: MachineSteps,
  connect: () => Promise<KubeClient>,
): Step<unknown>[] {
  const { inputs } = assets;
  const { spec, topology } = inputs;
  const installsOf = (machines: ({ name: string } | undefined)[]): Step<Machine>[] =>
    machines.flatMap((machine) => earlier.installed.get(machine?.name ?? '') ?? []);
  const [controlPlanes, nodes] = [installsOf(topology.controlPlanes), installsOf(topology.nodes)];
  const names = topology.nodes.map(({ name }) => name);

  const api = steps.add({
    id: 'api',
    title: 'Wait for the API',
    needs: [earlier.ports, ...controlPlanes, ...installsOf([topology.balancer])],
    failure: 'bootstrap',
    async run(task): Promise<KubeClient> {
      const client = await connect();
      const probe = async (): Promise<KubeClient | Pending> => {
        const lack = await apiUnreadiness(client, task.signal, 10_000);
        return lack === undefined ? client : new Pending(`the API server (${lack})`);
      };
      return unlessCrashing(controlPlanes, task, waitFor(task, probe));
    },
  });
  const addons = steps.add({
    id: 'addons',
    title: 'Apply add-ons',
    needs: [api],
    failure: 'install',
    async run(task): Promise<void> {
      const applier = new Applier(api.value);
      await Promise.all(
        builtInManifests(inputs).map(async (manifest) => applier.applyAll(await assets.get(manifest), task)),
      );
    },
  });
  const registered = steps.add({
    id: 'register',
    title: 'Wait for the nodes to register',
    needs: [api, ...nodes],
    failure: 'install',
    async run(task): Promise<void> {
      await unlessCrashing(nodes, task, waitForNodes(api.value, names, false, task));
      await Promise.all(topology.nodes.map((node) => label(api.value, node, topology, task)));
    },
  });
  const joinable = steps.add({
    id: 'kubeadm',
    title: "Publish kubeadm's settings",
    needs: [addons, registered],
    failure: 'install',
    run: async (task) => controlPlanes[0] && publishJoinSettings(controlPlanes[0].value, assets, task),
  });
  const serving = steps.add({
    id: 'serve',
    title: 'Wait for the cluster to serve',
    needs: [addons, registered],
    failure: 'unstable',
    run: (task) => unlessCrashing(nodes, task, waitUntilServing(task)),
  });

  async function waitUntilServing(task: Task): Promise<void> {
    await waitForNamespace(api.value, 'default', task);
    // What the user brings may be installed only after create returns.
    if (spec.networking.cni === 'none' || !runsKubeProxy(inputs)) return;
    await waitForNodes(api.value, names, true, task);
    if (runsCoreDns(inputs)) await waitForSystemPod(api.value, 'kube-dns', task);
    const probe = async (machine: Machine): Promise<true | Pending> => {
      const lack = await missingForService(machine, inputs, task);
      return lack === undefined || new Pending(`${lack} on ${machine.name}`);
    };
    await Promise.all(nodes.map(({ value }) => waitFor(task, () => probe(value))));
  }

  if (spec.manifests.length === 0) return [joinable, serving];
  const manifests = steps.add({
    id: 'manifests',
    title: 'Apply your manifests',
    needs: [addons, registered],
    failure: 'install',
    run: async (task) => new Applier(api.value).applyAll(await assets.get(userManifests), task),
  });
  return [joinable, serving, manifests];
}

/** Through the API, as a kubelet may not give itself a role or any other label of Kubernetes' own. */
async function label(client: KubeClient, node: PlacedNode, topology: Topology, task: Task): Promise<void> {
  const hasWorkers = topology.nodes.length > topology.controlPlanes.length;
  const labels = {
    ...(node.role === 'control-plane' && {
      'node-role.kubernetes.io/control-plane': '',
      ...(hasWorkers && { 'node.kubernetes.io/exclude-from-external-load-balancers': '' }),
    }),
    'slipway/pool': node.pool,
    ...node.group.labels,
  };
  const options = { body: { metadata: { labels } }, contentType: 'application/merge-patch+json', signal: task.signal };
  await waitOnApi(task, () => client.text('PATCH', `/api/v1/nodes/${node.name}`, options));
}

/** Ends a wait that has become long, if the cause is a part that keeps crashing. */
function unlessCrashing<T>(machines: Step<Machine>[], task: Task, wait: Promise<T>): Promise<T> {
  const watch = async (): Promise<never> => {
    for (;;) {
      await sleep(10_000, undefined, { signal: task.signal });
      for (const { value } of machines) await failOnCrashLoop(value, task);
    }
  };
  return Promise.race([wait, watch()]);
}
