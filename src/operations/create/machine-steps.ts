import type { Assets } from '../../assets/graph.ts';
import { builtInManifests, userManifests } from '../../assets/manifests.ts';
import { adminClient, clusterCa, superAdminClient } from '../../assets/pki.ts';
import type { PlacedNode } from '../../assets/topology.ts';
import type { Task } from '../../base/events.ts';
import { writeAtomically } from '../../base/files.ts';
import { type KubeconfigEntry, kubeconfigText } from '../../kube/kubeconfig.ts';
import { balancerFiles, nodeFiles } from '../../node/files.ts';
import { type Installation, install } from '../../node/install.ts';
import { isOnLoopback, proxyVariables } from '../../node/proxy.ts';
import type { Machine, MachineSpec } from '../../providers/provider.ts';
import { builtInImages } from '../../release/images.ts';
import type { Release } from '../../release/releases.ts';
import { machineOf, networkOf, publishedAt } from '../infrastructure.ts';
import type { Step, Steps } from '../steps.ts';
import type { StoredCluster } from '../stored-cluster.ts';

export interface MachineSteps {
  /** Gives the user's way into the cluster. */
  ports: Step<KubeconfigEntry>;
  /** Each gives its machine with its services started. */
  installed: Map<string, Step<Machine>>;
}

/** The first half of create: assets, the network, and every machine at once. */
export function addMachineSteps(steps: Steps, cluster: StoredCluster, assets: Assets, release: Release): MachineSteps {
  const { provider } = cluster;
  const { spec, topology } = assets.inputs;
  const networkSpec = networkOf(spec, topology);

  const network = steps.add({
    id: 'network',
    title: 'Make the network',
    failure: 'infrastructure',
    async run(task): Promise<void> {
      await provider.ensurePrograms(release, task);
      await provider.ensureNetwork(networkSpec, task);
    },
  });
  const rendered = steps.add({
    id: 'assets',
    title: 'Make certificates and configs',
    failure: 'other',
    run: (task) => renderAll(cluster, assets, release, task).finally(() => assets.settled()),
  });
  const ports = steps.add({
    id: 'ports',
    title: 'Publish ports',
    needs: [network, rendered],
    failure: 'infrastructure',
    async run(task): Promise<KubeconfigEntry> {
      await cluster.update(publishedAt(await provider.ensurePorts(networkSpec, task), topology));
      const [ca, admin] = await Promise.all([assets.get(clusterCa), assets.get(adminClient)]);
      const entry = { name: cluster.contextName, server: cluster.record.server ?? '', caPem: ca.certPem, ...admin };
      await writeAtomically(cluster.folder.kubeconfig, kubeconfigText(entry));
      return entry;
    },
  });

  const addMachine = (wanted: MachineSpec, node?: PlacedNode): [string, Step<Machine>] => {
    const { name } = wanted;
    const started = steps.add({
      id: `machine/${name}`,
      title: `Start ${name}`,
      needs: [network],
      failure: 'infrastructure',
      run: (task) => provider.ensureMachine(wanted, networkSpec, task),
    });
    const installed = steps.add({
      id: `install/${name}`,
      title: `Install ${name}`,
      needs: [started, rendered],
      failure: node?.role === 'worker' ? 'install' : 'bootstrap',
      async run(task): Promise<Machine> {
        await install(started.value, assets, rendered.value.get(name) ?? { files: [] }, task);
        return started.value;
      },
    });
    return [name, installed];
  };
  const machines = topology.nodes.map((node) => addMachine(machineOf(node), node));
  if (topology.balancer) machines.push(addMachine({ ...topology.balancer, mounts: [] }));
  return { ports, installed: new Map(machines) };
}

/** Makes every asset, and gives what each machine is to get. */
async function renderAll(
  cluster: StoredCluster,
  assets: Assets,
  release: Release,
  task: Task,
): Promise<Map<string, Installation>> {
  const { topology } = assets.inputs;
  const { env, offline } = cluster.settings;
  const proxy = offline ? {} : proxyVariables(env, assets.inputs);
  if ([proxy.HTTP_PROXY, proxy.HTTPS_PROXY].some((url) => url && isOnLoopback(url))) {
    const message =
      "The proxy is on the host's loopback, which nodes cannot reach. Name it by another of the host's addresses.";
    task.emit({ type: 'warning', code: 'proxy-unreachable', message });
  }
  const [images, files] = await Promise.all([
    builtInImages(release),
    Promise.all(topology.nodes.map((node) => nodeFiles(assets, node, proxy))),
    assets.get(superAdminClient),
    ...[...builtInManifests(assets.inputs), userManifests].map((manifest) => assets.get(manifest)),
  ]);
  const all = new Map<string, Installation>(
    topology.nodes.map((node, index) => [node.name, { node, images, files: files[index] ?? [] }]),
  );
  if (topology.balancer) all.set(topology.balancer.name, { files: await balancerFiles(assets) });
  return all;
}
