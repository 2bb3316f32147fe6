// On AWS and Google Cloud the API's address may not be known until its balancer is made, nor a lone control plane's
// until it has booted. If the manifests held it, they would change then, and an edit made before would stop a create
// that has made everything.
import { isJsonObject, type JsonObject } from '../base/json.ts';
import { learnsApiAddressLate } from '../spec/providers.ts';
import type { ClusterSpec } from '../spec/spec.ts';
import type { AssetInputs } from './graph.ts';
import { topologyOf } from './topology.ts';

const forNodes = 'internal-api.slipway.invalid';
const forUsers = 'public-api.slipway.invalid';

export function withPlaceholders(inputs: AssetInputs): AssetInputs {
  if (!learnsApiAddressLate(inputs.spec)) return inputs;
  const nodes = inputs.spec.addresses?.nodes ?? {};
  const spec = { ...inputs.spec, addresses: { nodes, api: forNodes, public: { name: forUsers } } };
  return { ...inputs, spec, topology: topologyOf(spec) };
}

/** The objects of slipway's own manifests, as they are to be applied. */
export function filledIn(objects: JsonObject[], spec: ClusterSpec): JsonObject[] {
  if (!learnsApiAddressLate(spec)) return objects;
  const { address } = topologyOf(spec).api;
  return objects.map((object) => {
    const text = JSON.stringify(object).replaceAll(forNodes, address);
    const filled: unknown = JSON.parse(text.replaceAll(forUsers, spec.addresses?.public?.name ?? address));
    return isJsonObject(filled) ? filled : object;
  });
}
