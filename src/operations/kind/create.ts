import { type Problem, SlipwayError } from '../../base/errors.ts';
import type { Settings } from '../../base/settings.ts';
import { versionOfNodeImage } from '../../spec/formats/kind-image.ts';
import { loadSpec } from '../../spec/load.ts';
import type { ClusterSpec } from '../../spec/spec.ts';
import type { ProgressOptions } from '../api.ts';
import { create } from '../create/create.ts';
import { deleteMatching } from '../delete.ts';
import { askedEngine, findClusters } from './clusters.ts';

const emptyConfig = { kind: 'Cluster', apiVersion: 'kind.x-k8s.io/v1alpha4' };

/** For all of a create but its wait. */
const timeLimitMs = 300_000;

export interface ConfigRequest {
  config?: string | undefined;
  name?: string | undefined;
  image?: string | undefined;
  kernelAccess?: boolean | undefined;
}

export interface Plan {
  spec: ClusterSpec;
  warnings: Problem[];
}

export interface KindCreateOptions extends ProgressOptions {
  kubeconfig?: string | undefined;
  retain?: boolean | undefined;
  waitMs: number;
}

/** Reads the config, which may come only once, and makes sure that its name is free. */
export async function planCluster(request: ConfigRequest, settings: Settings): Promise<Plan> {
  const { config, name, image, kernelAccess } = request;
  const provider = askedEngine(settings.env);
  const kubernetes = image ? versionIn(image) : undefined;
  const plan = await loadSpec(config ? { file: config } : { config: emptyConfig }, {
    overrides: { conventions: 'kind', defaultName: 'kind', name, provider, kubernetes, kernelAccess },
  });
  const snapshotter = settings.env.KIND_EXPERIMENTAL_CONTAINERD_SNAPSHOTTER;
  if (snapshotter) plan.spec.containerdPatches.unshift(snapshotterPatch(snapshotter));
  const namesakes = (await findClusters(settings)).filter((cluster) => cluster.name === plan.spec.name);
  const existing = namesakes.find(({ nodes }) => nodes.length > 0);
  if (existing) {
    const isStopped = existing.stored && !existing.nodes.some(({ running }) => running);
    throw new SlipwayError('cluster-exists', `node(s) already exist for a cluster with the name "${existing.name}"`, {
      hint: isStopped ? `It has stopped. "slipway start --name ${existing.name}" starts it.` : undefined,
    });
  }
  // Its containers were removed by another program, so for kind's users it is gone.
  for (const { name, id } of namesakes) await deleteMatching({ name, env: settings.env }, id);
  return plan;
}

export async function createPlanned(plan: Plan, options: KindCreateOptions, settings: Settings): Promise<void> {
  const { onEvent, signal, kubeconfig, retain, waitMs } = options;
  await create({
    spec: plan.spec,
    env: settings.env,
    kubeconfig,
    keepOnFailure: retain,
    serveWithinMs: waitMs,
    timeoutMs: timeLimitMs + waitMs,
    signal,
    onEvent,
  });
}

function snapshotterPatch(name: string): string {
  if (['overlayfs', 'native'].includes(name))
    return `[plugins."io.containerd.grpc.v1.cri".containerd]\nsnapshotter = "${name}"`;
  const message = `KIND_EXPERIMENTAL_CONTAINERD_SNAPSHOTTER is "${name}", but the nodes have only overlayfs and native`;
  throw new SlipwayError('invalid-variable', message, { kind: 'usage' });
}

function versionIn(image: string): string {
  const version = versionOfNodeImage(image);
  if (version) return version;
  throw new SlipwayError('unsupported-image', `slipway makes its own nodes and cannot run the image "${image}"`, {
    kind: 'usage',
    hint: 'Name kindest/node:vX.Y.Z to choose a version, or leave --image out.',
  });
}
