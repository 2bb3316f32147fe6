import { type Json, type JsonObject, listAt, objectAt } from '../../base/json.ts';
import { mergePatch, unlessStatus } from '../../kube/client.ts';
import { conditionOf, hasFinished, isTerminating, nameOf, textAt } from '../../kube/objects.ts';
import { checkLabel } from './pods.ts';
import { checkFailed, type Workbench } from './workbench.ts';

/** A pod sees this annotation as the file /slipway/phase. */
const phaseKey = 'slipway/phase';

/** A Job that was made by `asCheck`, whose pods are told of each phase. */
export class PhasedJob {
  constructor(readonly name: string) {}

  read(bench: Workbench): Promise<Json> {
    return bench.get(bench.pathOf(`jobs/${this.name}`, '/apis/batch/v1'));
  }

  /** Throws if it has failed. */
  async hasSucceeded(bench: Workbench): Promise<boolean> {
    const job = await this.read(bench);
    const holding = (...types: string[]): Json | undefined =>
      types.map((type) => conditionOf(job, type)).find((condition) => textAt(condition, 'status') === 'True');
    const failure = holding('Failed', 'FailureTarget');
    if (!failure) return holding('Complete', 'SuccessCriteriaMet') !== undefined;
    const pod = (await bench.pods(this.name)).findLast((one) => textAt(one, 'status', 'phase') === 'Failed');
    throw checkFailed(`The Job failed: ${pod ? await bench.lastWordsOf(pod) : textAt(failure, 'message')}`);
  }

  /** Gives the pods that have yet to end. */
  async tell(bench: Workbench, phase: string): Promise<Json[]> {
    const pods = (await bench.pods(this.name)).filter((pod) => !hasFinished(pod) && !isTerminating(pod));
    const body = { metadata: { annotations: { [phaseKey]: phase } } };
    const options = { body, contentType: mergePatch, signal: bench.signal };
    for (const pod of pods.filter((one) => textAt(one, 'metadata', 'annotations', phaseKey) !== phase))
      await unlessStatus([404], bench.site.client.text('PATCH', bench.pathOf(`pods/${nameOf(pod)}`), options));
    return pods;
  }
}

/** Unless the Job says otherwise, one failure is its end, and an eviction is no failure. */
export function asCheck(job: JsonObject, { scope }: Workbench): JsonObject {
  // A Job that removes itself cannot be asked how it ended.
  const { ttlSecondsAfterFinished: _, ...spec } = objectAt(job, 'spec');
  const [metadata, pod] = [objectAt(spec, 'template', 'metadata'), objectAt(spec, 'template', 'spec')];
  const informed = (container: Json): JsonObject => ({
    ...objectAt(container),
    env: [{ name: 'SLIPWAY_SCOPE', value: scope }, ...listAt(container, 'env')],
    volumeMounts: [...listAt(container, 'volumeMounts'), { name: 'slipway', mountPath: '/slipway', readOnly: true }],
  });
  const items = [{ path: 'phase', fieldRef: { fieldPath: `metadata.annotations['${phaseKey}']` } }];
  const restartPolicy = pod.restartPolicy ?? 'Never';
  const template = {
    metadata: {
      ...metadata,
      labels: { ...objectAt(metadata, 'labels'), [checkLabel]: nameOf(job) },
      annotations: { ...objectAt(metadata, 'annotations'), [phaseKey]: scope === 'control-plane' ? scope : 'node' },
    },
    spec: {
      ...pod,
      restartPolicy,
      containers: listAt(pod, 'containers').map(informed),
      volumes: [...listAt(pod, 'volumes'), { name: 'slipway', downwardAPI: { items } }],
    },
  };
  const rules = [{ action: 'Ignore', onPodConditions: [{ type: 'DisruptionTarget', status: 'True' }] }];
  // Kubernetes takes a failure policy only for pods that do not restart.
  const defaults = restartPolicy === 'Never' && { backoffLimit: 0, podFailurePolicy: { rules } };
  return { ...job, spec: { ...defaults, ...spec, template } };
}
