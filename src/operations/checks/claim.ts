import { localClass } from '../../assets/addons/agent.ts';
import { driverAnnotation } from '../../assets/cloud/workloads.ts';
import type { Json, JsonObject } from '../../base/json.ts';
import { nameOf, textAt } from '../../kube/objects.ts';
import { hasAvailablePod } from '../change/addons.ts';
import type { Workbench } from './workbench.ts';

export async function defaultClass(bench: Workbench): Promise<Json | undefined> {
  return (await bench.list('/apis/storage.k8s.io/v1/storageclasses')).find(
    (one) => textAt(one, 'metadata', 'annotations', 'storageclass.kubernetes.io/is-default-class') === 'true',
  );
}

/** Of the default class, unless that is a cloud's and its driver does not run. `kind` says which it was. */
export async function claimFor(bench: Workbench): Promise<{ claim: JsonObject; kind: string }> {
  const claim = (named: JsonObject): JsonObject => ({
    apiVersion: 'v1',
    kind: 'PersistentVolumeClaim',
    metadata: { name: 'kept' },
    spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Mi' } }, ...named },
  });
  const driver = textAt(await defaultClass(bench), 'metadata', 'annotations', driverAnnotation);
  const deployments = driver ? await bench.list('/apis/apps/v1/namespaces/kube-system/deployments') : [];
  if (!driver || hasAvailablePod(deployments.find((one) => nameOf(one) === driver)))
    return { claim: claim({}), kind: 'the default class' };
  const message = `${driver} is not running, so the default storage class gives no volume. The check takes a local one.`;
  bench.task.emit({ type: 'warning', code: 'cloud-addon-down', message });
  return { claim: claim({ storageClassName: localClass }), kind: `the local class, as ${driver} is not running` };
}
