import { isJsonObject, type Json, type JsonObject, listAt, valueAt } from '../../../base/json.ts';
import { Pending } from '../../../base/wait.ts';
import { mergePatch, unlessStatus } from '../../../kube/client.ts';
import { conditionOf, hasFinished, isReady, isTerminating, nameOf, textAt } from '../../../kube/objects.ts';
import { waitOnApi } from '../../../kube/waits.ts';
import { checkLabel } from '../pods.ts';
import { awaited, type Check, checkFailed, type Workbench } from '../workbench.ts';
import { lacksHosts } from './lacks.ts';

/** A pod sees this annotation as the file /slipway/phase. */
const phaseKey = 'slipway/phase';

/** A Job that is made before the change, is told of each phase and then `done`, and must succeed. */
export class JobCheck implements Check {
  readonly whyNot = lacksHosts;

  constructor(
    readonly name: string,
    /** The Job, and what it needs. */
    private readonly objects: (bench: Workbench) => JsonObject[],
  ) {}

  async setUp(bench: Workbench): Promise<void> {
    await bench.apply(
      ...this.objects(bench).map((object) => (object.kind === 'Job' ? asCheck(object, bench) : object)),
    );
    await this.probe(bench);
  }

  enter(bench: Workbench): Promise<void> {
    return this.probe(bench);
  }

  async probe(bench: Workbench): Promise<void> {
    await waitOnApi(bench.task, async () => {
      if (await this.hasSucceeded(bench)) return bench.note('The Job succeeded before the change was over.');
      const pods = await this.tell(bench, bench.phase);
      const unready = pods.find((pod) => !isReady(pod));
      if (pods.length === 0 || unready) return unready ? awaited(unready) : new Pending("the Job's pod");
      return bench.note('The Job was running.');
    });
  }

  async verify(bench: Workbench): Promise<void> {
    if (await this.hasSucceeded(bench)) return bench.note('The Job succeeded before the change was over.');
    await waitOnApi(bench.task, async () => {
      await this.tell(bench, 'done');
      return (await this.hasSucceeded(bench)) || new Pending('the Job to end');
    });
    bench.note('The Job outlasted the change and succeeded.');
  }

  /** Throws if it has failed. */
  private async hasSucceeded(bench: Workbench): Promise<boolean> {
    const job = await bench.get(bench.pathOf(`jobs/${this.name}`, '/apis/batch/v1'));
    const holding = (...types: string[]): Json | undefined =>
      types.map((type) => conditionOf(job, type)).find((condition) => textAt(condition, 'status') === 'True');
    const failure = holding('Failed', 'FailureTarget');
    if (!failure) return holding('Complete', 'SuccessCriteriaMet') !== undefined;
    const pod = (await bench.pods(this.name)).findLast((one) => textAt(one, 'status', 'phase') === 'Failed');
    throw checkFailed(`The Job failed: ${pod ? await bench.lastWordsOf(pod) : textAt(failure, 'message')}`);
  }

  /** Gives the pods that have yet to end. */
  private async tell(bench: Workbench, phase: string): Promise<Json[]> {
    const pods = (await bench.pods(this.name)).filter((pod) => !hasFinished(pod) && !isTerminating(pod));
    const body = { metadata: { annotations: { [phaseKey]: phase } } };
    const options = { body, contentType: mergePatch, signal: bench.signal };
    for (const pod of pods.filter((one) => textAt(one, 'metadata', 'annotations', phaseKey) !== phase))
      await unlessStatus([404], bench.site.client.text('PATCH', bench.pathOf(`pods/${nameOf(pod)}`), options));
    return pods;
  }
}

function objectAt(value: Json | undefined, ...path: string[]): JsonObject {
  const found = valueAt(value, ...path);
  return isJsonObject(found) ? found : {};
}

/** Unless the Job says otherwise, one failure is its end, and an eviction is no failure. */
function asCheck(job: JsonObject, { scope }: Workbench): JsonObject {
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

/** Reading a silent pipe is a sleep that starts no process. */
const script = `trap 'exit 143' TERM; mkfifo /data/silence; exec 3<>/data/silence
until read -r phase </slipway/phase; [ "$phase" = done ]; do read -t 0.3 -r _ <&3; done; exit 0`;

export function lastingJob(): Check {
  return new JobCheck('job', ({ site }) => {
    const template = site.placement.template('job', { script });
    return [{ apiVersion: 'batch/v1', kind: 'Job', metadata: { name: 'job' }, spec: { template } }];
  });
}
