import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import type { AssetInputs } from '../../assets/graph.ts';
import { clusterConfiguration, nodeConfiguration } from '../../assets/kubeadm.ts';
import { digestOf } from '../../base/digest.ts';
import { messageOf } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import { isJsonObject, type JsonObject, valueAt } from '../../base/json.ts';
import { StoredFormat } from '../../base/stored.ts';
import { asNew, readBuiltIns } from '../../kube/built-ins.ts';
import { preloadEtcd } from '../../node/preload.ts';
import { machineOrigin } from '../../spec/providers.ts';
import type { Step, Steps } from '../steps.ts';
import type { StoredCluster } from '../stored-cluster.ts';
import type { MachineSteps } from './machine-steps.ts';

const schema = z.object({
  objects: z.record(z.string().startsWith('/registry/'), z.custom<JsonObject>(isJsonObject)),
  sha256: z.string().optional(),
});

export const builtInsFormat = new StoredFormat(1, schema);

/**
 * The first local cluster of a version leaves Kubernetes' built-in objects in the cache, and later ones have them in
 * etcd before their API server answers. Kubernetes still checks each and makes what is missing, so nothing here can
 * fail a create. Only for a cluster of which nothing can have been edited.
 */
export async function addHeadStartStep(
  steps: Steps,
  { settings }: StoredCluster,
  inputs: AssetInputs,
  { ports, controlPlanes: [first] }: MachineSteps,
  served: Step<unknown>[],
): Promise<void> {
  if (!first || machineOrigin(inputs.spec) !== 'local' || !hasStockControlPlane(inputs)) return;
  const path = join(settings.cache, 'built-in', `${inputs.versions.kubernetes}.json`);
  const file = builtInsFormat.fileAt(path);
  const known = await file.read().catch(() => undefined);
  const add = (title: string, needs: Step<unknown>[], work: (task: Task) => Promise<void>): void =>
    void steps.add({
      id: 'built-ins',
      title,
      needs,
      failure: 'other',
      run: (task) =>
        work(task).catch((error: unknown) => {
          task.signal.throwIfAborted();
          task.debug(messageOf(error));
        }),
    });
  // These grant rights, so a file that was altered is made anew.
  if (!known || known.sha256 !== digestOf(JSON.stringify(known.objects)))
    return add("Keep Kubernetes' own roles for the next cluster", served, async ({ signal }) => {
      const objects = await readBuiltIns(ports.value.client, signal);
      await file.write({ objects, sha256: digestOf(JSON.stringify(objects)) });
    });
  add("Give etcd Kubernetes' own roles", [first], (task) => {
    const now = new Date();
    const objects = Object.entries(known.objects);
    return preloadEtcd(
      first.value,
      objects.map(([key, object]) => [key, JSON.stringify(asNew(object, now))]),
      task,
    );
  });
}

/** Gates, flags and patches can change which objects there are, and how they are stored. */
export function hasStockControlPlane(inputs: AssetInputs): boolean {
  const { spec, topology } = inputs;
  const etcd = Object.fromEntries(Object.entries(spec.flags.etcd).filter(([name]) => name === 'unsafe-no-fsync'));
  const flags = { ...spec.flags, apiServer: {}, controllerManager: {}, etcd };
  const controlPlane = { ...spec.controlPlane, kubeadmPatches: [] };
  const stock = { ...inputs, spec: { ...spec, flags, featureGates: {}, kubeadmPatches: [], controlPlane } };
  return (
    isDeepStrictEqual(clusterConfiguration(inputs), clusterConfiguration(stock)) &&
    topology.controlPlanes.every((node) => !valueAt(nodeConfiguration(inputs, node), 'patches'))
  );
}
