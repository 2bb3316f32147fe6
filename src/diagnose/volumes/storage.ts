import { type Json, listAt } from '../../base/json.ts';
import type { KubeClient } from '../../kube/client.ts';
import { nameOf, textAt } from '../../kube/objects.ts';

export const volumesPath = '/api/v1/persistentvolumes';
export const attachmentsPath = '/apis/storage.k8s.io/v1/volumeattachments';

/** What tells whether a volume is stuck. */
export interface Storage {
  volumes: Json[];
  attachments: Json[];
  /** The events of volumes that could not be deleted. */
  failures: Json[];
}

/** What tells whether a disk is wanted. */
export interface Users {
  claims: Json[];
  pods: Json[];
  nodes: Json[];
}

export async function readStorage(client: KubeClient, signal: AbortSignal): Promise<Storage> {
  const [volumes, attachments, failures] = await Promise.all([
    listAll(client, volumesPath, signal),
    listAll(client, attachmentsPath, signal),
    listAll(client, '/api/v1/events', signal, { fieldSelector: 'reason=VolumeFailedDelete' }),
  ]);
  return { volumes, attachments, failures };
}

export async function readUsers(client: KubeClient, signal: AbortSignal): Promise<Users> {
  const [claims, pods, nodes] = await Promise.all([
    listAll(client, '/api/v1/persistentvolumeclaims', signal),
    listAll(client, '/api/v1/pods', signal, { fieldSelector: 'status.phase!=Succeeded,status.phase!=Failed' }),
    listAll(client, '/api/v1/nodes', signal),
  ]);
  return { claims, pods, nodes };
}

export function attachmentsOf(volume: Json, { attachments }: Storage): Json[] {
  return attachments.filter((one) => textAt(one, 'spec', 'source', 'persistentVolumeName') === nameOf(volume));
}

async function listAll(
  client: KubeClient,
  path: string,
  signal: AbortSignal,
  filter: Record<string, string> = {},
): Promise<Json[]> {
  const items: Json[] = [];
  let next = '';
  do {
    const query = new URLSearchParams({ ...filter, limit: '500', continue: next });
    const page = await client.json('GET', `${path}?${query}`, { signal });
    items.push(...listAt(page, 'items'));
    next = textAt(page, 'metadata', 'continue');
  } while (next);
  return items;
}
