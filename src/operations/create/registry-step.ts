import type { Assets } from '../../assets/graph.ts';
import { registryAnnouncement, registryPort } from '../../assets/registry.ts';
import { Applier } from '../../kube/apply.ts';
import { waitForApi } from '../../kube/waits.ts';
import { installRegistry } from '../../node/registry.ts';
import type { Step, Steps } from '../steps.ts';
import type { StoredCluster } from '../stored-cluster.ts';
import type { MachineSteps } from './machine-steps.ts';

export function registryHostPort({ record }: StoredCluster): number {
  return record.ports.findLast(({ nodePort }) => nodePort === registryPort)?.hostPort ?? 0;
}

/** One step, or none if the spec asks for no registry. */
export function addRegistryStep(
  steps: Steps,
  cluster: StoredCluster,
  assets: Assets,
  earlier: MachineSteps,
): Step<unknown>[] {
  const { spec, topology } = assets.inputs;
  if (!spec.registry) return [];
  const { ports, controlPlanes, workers, balancers } = earlier;
  const nodes = [...controlPlanes, ...workers];
  const step = steps.add({
    id: 'registry',
    title: 'Start the registry',
    needs: [ports, ...nodes, ...balancers],
    failure: 'install',
    async run(task): Promise<void> {
      const hostPort = registryHostPort(cluster);
      await Promise.all(nodes.map(({ value }) => installRegistry(value, assets, hostPort, task)));
      await waitForApi(ports.value.client, 'ready', task);
      await new Applier(ports.value.client).applyAll([registryAnnouncement(topology, hostPort)], task);
    },
  });
  return [step];
}
