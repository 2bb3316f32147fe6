import type { Assets } from '../../assets/graph.ts';
import { waitForApi } from '../../kube/waits.ts';
import { applyCloudAddons } from '../change/addons.ts';
import type { Step, Steps } from '../steps.ts';
import type { StoredCluster } from '../stored-cluster.ts';
import type { MachineSteps } from './machine-steps.ts';

/** No node takes pods until these have run, so it waits for none. A create waits for what they do, not for their pods. */
export function addCloudAddonsStep(
  steps: Steps,
  cluster: StoredCluster,
  assets: Assets,
  { ports, controlPlanes }: MachineSteps,
): Step<unknown>[] {
  if (!cluster.provider.cloudSecret) return [];
  const step = steps.add({
    id: 'cloud-addons',
    title: "Apply the cloud's add-ons",
    needs: [ports, ...controlPlanes],
    failure: 'install',
    async run(task): Promise<void> {
      await waitForApi(ports.value.client, 'answering', task);
      await applyCloudAddons({ cluster, client: ports.value.client }, assets, task);
    },
  });
  return [step];
}
