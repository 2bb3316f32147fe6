import { namespace } from '../../assets/addons/objects.ts';
import { clusterCa, frontProxyCa } from '../../assets/pki.ts';
import { trusted } from '../../assets/trust.ts';
import { digestOf } from '../../base/digest.ts';
import type { Task } from '../../base/events.ts';
import { isJsonObject, type Json, type JsonObject, listAt } from '../../base/json.ts';
import { certificatesIn } from '../../base/pem.ts';
import { Pending } from '../../base/wait.ts';
import { someOf } from '../../base/words.ts';
import { type KubeClient, mergePatch, unlessStatus } from '../../kube/client.ts';
import { fullNameOf, isTerminating, nameOf, textAt } from '../../kube/objects.ts';
import { list, waitOnApi } from '../../kube/waits.ts';
import { waitForRollouts } from '../change/addons.ts';
import type { Change } from '../change/change.ts';
import { ownAddons } from '../manifests-on-disk.ts';

const rootCa = 'kube-root-ca.crt';

/** Of the certificates in a bundle, whatever their order. */
const digestOfBundle = (bundle: string): string => digestOf(certificatesIn(bundle).sort().join('')).slice(0, 16);

function merge(client: KubeClient, path: string, body: JsonObject, task: Task): Promise<Json | undefined> {
  const options = { body, contentType: mergePatch, signal: task.signal };
  return waitOnApi(task, () => unlessStatus([404], client.json('PATCH', path, options)));
}

/** Puts the folder's authorities wherever the cluster tells others whom to trust. Every control plane has them already. */
export async function publishTrust(change: Change, task: Task): Promise<void> {
  const { client } = change;
  const { signal } = task;
  const [caPem, frontProxyPem] = await change.withAssets(change.cluster.record.release.version, (assets) =>
    Promise.all([trusted(assets, clusterCa), trusted(assets, frontProxyCa)]),
  );
  // API servers add their authorities here, and never take one away.
  const data = { 'client-ca-file': caPem, 'requestheader-client-ca-file': frontProxyPem };
  await merge(client, `/api/v1/namespaces/${namespace}/configmaps/extension-apiserver-authentication`, { data }, task);

  const infoPath = '/api/v1/namespaces/kube-public/configmaps/cluster-info';
  const info = await waitOnApi(task, () => unlessStatus([404], client.json('GET', infoPath, { signal })));
  const encoded = Buffer.from(caPem).toString('base64');
  const kubeconfig = textAt(info, 'data', 'kubeconfig').replace(/(?<=certificate-authority-data: )\S+/, encoded);
  await merge(client, infoPath, { data: { kubeconfig } }, task);

  await waitOnApi(task, async () => {
    const copies = await list(client, `/api/v1/configmaps?fieldSelector=metadata.name%3D${rootCa}`, signal);
    const stale = copies.filter((copy) => digestOfBundle(textAt(copy, 'data', 'ca.crt')) !== digestOfBundle(caPem));
    return stale.length === 0 || new Pending(someOf(stale.map(fullNameOf)));
  });
}

/** They read the CA as they start. The annotation names what they trust, so a second run restarts none again. */
export async function restartAddons(change: Change, { wait }: { wait: boolean }, task: Task): Promise<void> {
  const { cluster, client } = change;
  const annotations = { 'slipway/authorities': digestOfBundle((await cluster.caPem()) ?? '') };
  const restart = async (workload: JsonObject): Promise<void> => {
    const path = `/apis/apps/v1/namespaces/${namespace}/${textAt(workload, 'kind').toLowerCase()}s/${nameOf(workload)}`;
    const found = await merge(client, path, { spec: { template: { metadata: { annotations } } } }, task);
    if (isJsonObject(found) && wait) await waitForRollouts(change, [found], task);
  };
  await Promise.all((await ownAddons(cluster)).map(({ workload }) => restart(workload)));
}

/** Those that were given a service account's token and CA before `time`. */
export async function podsOlderThan(client: KubeClient, time: string, task: Task): Promise<string[]> {
  const holdsCa = (pod: Json): boolean =>
    listAt(pod, 'spec', 'volumes')
      .flatMap((volume) => listAt(volume, 'projected', 'sources'))
      .some((source) => textAt(source, 'configMap', 'name') === rootCa);
  const isOlder = (pod: Json): boolean => !isTerminating(pod) && textAt(pod, 'metadata', 'creationTimestamp') < time;
  const pods = await waitOnApi(task, () =>
    list(client, '/api/v1/pods?fieldSelector=status.phase%3DRunning', task.signal),
  );
  return pods.filter((pod) => isOlder(pod) && holdsCa(pod)).map(fullNameOf);
}
