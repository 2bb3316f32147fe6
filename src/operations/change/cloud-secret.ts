import { namespace } from '../../assets/addons/objects.ts';
import type { AssetInputs } from '../../assets/graph.ts';
import type { Task } from '../../base/events.ts';
import { isJsonObject, type Json, type JsonObject, listAt, valueAt } from '../../base/json.ts';
import { Applier } from '../../kube/apply.ts';
import type { KubeClient } from '../../kube/client.ts';
import { textAt } from '../../kube/objects.ts';
import { waitOnApi } from '../../kube/waits.ts';
import { proxyVariables } from '../../node/proxy.ts';
import type { CloudSecret } from '../../providers/provider.ts';

/** Where a machine asks its cloud who it is. */
const metadataAddress = '169.254.169.254';

/** It goes from memory to the API, and so is in no file. Gives the objects with those that mount it marked by its version. */
export async function withCloudSecret(
  client: KubeClient,
  secret: CloudSecret,
  inputs: AssetInputs,
  objects: JsonObject[],
  task: Task,
): Promise<JsonObject[]> {
  const applier = new Applier(client);
  const bare = { apiVersion: 'v1', kind: 'Secret', metadata: { name: secret.name, namespace } };
  const held = valueAt(await waitOnApi(task, () => applier.find(bare, task.signal)), 'data');
  const current = mapValues(isJsonObject(held) ? held : {}, (text) => Buffer.from(text, 'base64').toString());
  const proxy = proxyVariables({}, inputs);
  if (proxy.NO_PROXY) proxy.NO_PROXY += `,${metadataAddress}`;
  const data = mapValues({ ...(await secret.files(current, task)), ...proxy }, (text) =>
    Buffer.from(text).toString('base64'),
  );
  const [applied] = await applier.applyAll([{ ...bare, data }], task);
  // Programs read it as they start, so a new one must bring new pods.
  const annotations = { 'slipway/secret-version': textAt(applied, 'metadata', 'resourceVersion') };
  const mountsIt = (object: JsonObject): boolean =>
    listAt(object, 'spec', 'template', 'spec', 'volumes').some(
      (volume) => textAt(volume, 'secret', 'secretName') === secret.name,
    );
  const marked = structuredClone(objects);
  for (const metadata of marked.filter(mountsIt).map((object) => valueAt(object, 'spec', 'template', 'metadata')))
    if (isJsonObject(metadata))
      metadata.annotations = { ...(isJsonObject(metadata.annotations) && metadata.annotations), ...annotations };
  return marked;
}

function mapValues(values: Record<string, Json>, change: (text: string) => string): Record<string, string> {
  return Object.fromEntries(Object.entries(values).map(([key, value]) => [key, change(String(value))]));
}
