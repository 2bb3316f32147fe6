import type { Task } from '../base/events.ts';
import { readIfPresent } from '../base/files.ts';
import { Pending } from '../base/wait.ts';
import { type KubeClient, mergePatch, unlessStatus } from '../kube/client.ts';
import { waitOnApi } from '../kube/waits.ts';

/** Public. Told through the cluster, it lets slipway verify this machine when it first logs in. */
export async function sshHostKey(): Promise<string | undefined> {
  return (await readIfPresent('/etc/ssh/ssh_host_ed25519_key.pub'))?.trim().split(' ', 2).join(' ');
}

/** Gives this machine's Node its SSH host key and `labels`, once it has registered. */
export async function describeNode(
  client: KubeClient,
  name: string,
  labels: Record<string, string>,
  task: Task,
): Promise<void> {
  const annotations = { 'slipway/ssh-host-key': (await sshHostKey()) ?? null };
  const patch = { body: { metadata: { labels, annotations } }, contentType: mergePatch };
  await waitOnApi(task, async () => {
    const answer = await unlessStatus([404], client.text('PATCH', `/api/v1/nodes/${name}`, patch));
    return answer ?? new Pending(`${name} to register`);
  });
}
