import { type KubeClient, unlessStatus } from './client.ts';
import { textAt } from './objects.ts';

/** In kube-system. Its `data` is a `BootstrapStatus`. */
export const bootstrapConfigMap = 'bootstrap';

export const bootstrapPath = `/api/v1/namespaces/kube-system/configmaps/${bootstrapConfigMap}`;

export interface BootstrapStatus {
  /** `complete` once the control planes stand by themselves, and the bootstrap member has left etcd. */
  status: 'progressing' | 'complete' | 'failed';
  /** What is being waited for, or what failed. */
  message?: string;
  /** The bootstrap machine's. Absent where there was none. */
  address?: string;
  /** Its public SSH host key, if it has one. */
  hostKey?: string;
  /** `destroy bootstrap` sets `requested`. The machine answers `done` when it has wiped its keys, and powers off. */
  teardown?: 'requested' | 'done';
}

/** Nothing if there is no such ConfigMap yet. */
export async function readBootstrapStatus(
  client: KubeClient,
  signal: AbortSignal,
): Promise<BootstrapStatus | undefined> {
  const found = await unlessStatus([404], client.json('GET', bootstrapPath, { signal, timeoutMs: 10_000 }));
  if (found === undefined) return undefined;
  const field = (name: keyof BootstrapStatus): string => textAt(found, 'data', name);
  return {
    status: (['complete', 'failed'] as const).find((status) => status === field('status')) ?? 'progressing',
    message: field('message') || undefined,
    address: field('address') || undefined,
    hostKey: field('hostKey') || undefined,
    teardown: (['requested', 'done'] as const).find((state) => state === field('teardown')),
  };
}
