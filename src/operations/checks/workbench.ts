import { SlipwayError } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import type { Json, JsonObject } from '../../base/json.ts';
import { Pending } from '../../base/wait.ts';
import type { KubeClient } from '../../kube/client.ts';
import { isReady, podState, textAt } from '../../kube/objects.ts';
import { waitOnApi } from '../../kube/waits.ts';
import { busyboxImage } from '../../release/layout.ts';

export interface PodRequest {
  name: string;
  script: string;
  /** The script's `$1` and on. */
  args?: string[];
  node?: string;
  claim?: string;
}

/** A namespace of a check's own, and the pods that it runs there. */
export class Workbench {
  constructor(
    readonly client: KubeClient,
    readonly namespace: string,
    readonly nodes: string[],
    readonly task: Task,
  ) {}

  create(resource: string, body: JsonObject): Promise<Json> {
    return this.client.json('POST', this.pathOf(resource), { body, signal: this.task.signal });
  }

  get(resource: string): Promise<Json> {
    return this.client.json('GET', this.pathOf(resource), { signal: this.task.signal });
  }

  /** Resolves once the pod is ready. */
  async startPod(request: PodRequest): Promise<void> {
    await this.launch(request, isReady);
  }

  /** Gives what the pod printed, once it has succeeded. */
  async runPod(request: PodRequest): Promise<string> {
    await this.launch(request, (pod) => textAt(pod, 'status', 'phase') === 'Succeeded');
    return this.logOf(request.name);
  }

  private async launch(request: PodRequest, isDone: (pod: Json) => boolean): Promise<void> {
    const { name, node } = request;
    await this.create('pods', podOf(request));
    await waitOnApi(this.task, async () => {
      const pod = await this.get(`pods/${name}`);
      if (textAt(pod, 'status', 'phase') !== 'Failed') {
        return isDone(pod) || new Pending(`the pod ${name}${node ? ` on ${node}` : ''} (${podState(pod)})`);
      }
      const reason = textAt(pod, 'status', 'message') || (await this.logOf(name)).split('\n').at(-1);
      throw new SlipwayError('check-failed', `The pod ${name} on ${textAt(pod, 'spec', 'nodeName')} failed: ${reason}`);
    });
  }

  private async logOf(pod: string): Promise<string> {
    return (await this.client.text('GET', this.pathOf(`pods/${pod}/log`), { signal: this.task.signal })).trim();
  }

  private pathOf(resource: string): string {
    return `/api/v1/namespaces/${this.namespace}/${resource}`;
  }
}

/** Meets the restricted Pod Security level, so that it runs under any policy. */
function podOf({ name, script, args = [], node, claim }: PodRequest): JsonObject {
  const container = {
    name: 'check',
    image: busyboxImage,
    command: ['sh', '-c', script, 'sh', ...args],
    securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } },
    volumeMounts: [{ name: 'data', mountPath: '/data' }],
  };
  const data: JsonObject = claim ? { persistentVolumeClaim: { claimName: claim } } : { emptyDir: {} };
  return {
    metadata: { name, labels: { 'slipway/check': name } },
    spec: {
      ...(node && { nodeName: node }),
      restartPolicy: 'Never',
      terminationGracePeriodSeconds: 1,
      automountServiceAccountToken: false,
      tolerations: [{ operator: 'Exists' }],
      securityContext: { runAsNonRoot: true, runAsUser: 65534, seccompProfile: { type: 'RuntimeDefault' } },
      containers: [container],
      volumes: [{ name: 'data', ...data }],
    },
  };
}
