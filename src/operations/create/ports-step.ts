import type { Assets } from '../../assets/graph.ts';
import { publicApiUrl } from '../../assets/topology.ts';
import type { KubeClient } from '../../kube/client.ts';
import type { KubeconfigEntry } from '../../kube/kubeconfig.ts';
import { machineOrigin } from '../../spec/providers.ts';
import { networkOf, publishedAt } from '../infrastructure.ts';
import { startRelay } from '../relay.ts';
import { writeKubeconfig } from '../stages/early-kubeconfig.ts';
import type { Step, Steps } from '../steps.ts';
import type { StoredCluster } from '../stored-cluster.ts';

/** slipway's way into the cluster, and the user's. */
export interface Access {
  client: KubeClient;
  entry: KubeconfigEntry;
  /** For when the cluster serves, so that it takes no time from the start. */
  startRelay(): Promise<void>;
}

export function addPortsStep(
  steps: Steps,
  cluster: StoredCluster,
  assets: Assets,
  needs: Step<unknown>[],
): Step<Access> {
  const { spec, topology } = assets.inputs;
  const isLocal = machineOrigin(spec) === 'local';
  return steps.add({
    id: 'ports',
    title: isLocal ? 'Publish ports' : 'Write the kubeconfig',
    needs,
    failure: 'infrastructure',
    async run(task): Promise<Access> {
      await cluster.update(
        isLocal
          ? publishedAt(await cluster.provider.ensurePorts(networkOf(spec, topology), task), topology)
          : { server: publicApiUrl(spec) },
      );
      const entry = await writeKubeconfig(cluster, assets, task.emit);
      if (!entry) throw cluster.unfinished();
      return {
        entry,
        client: await cluster.connect(task.emit),
        startRelay: () => startRelay(cluster, assets.inputs, entry),
      };
    },
  });
}
