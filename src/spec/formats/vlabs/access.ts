// For an apimodel.json that stays a model: one that aks-engine wrote, or one that slipway writes.
import { isJsonObject, type Json, type JsonObject } from '../../../base/json.ts';
import { isSecretName } from '../../../base/secret-shapes.ts';
import { type AzureSettings, azureSettings } from '../../azure.ts';
import { azureSchema } from '../azure.ts';
import { conform } from '../conform.ts';
import { settle } from '../placed.ts';
import { sectionsOf } from './part.ts';
import { draftProvider } from './provider.ts';
import { readModel } from './read.ts';

/** Which cloud the model's cluster is in, and as whom it calls it. Whatever is wrong in the model is passed over. */
export function azureAccessOf(model: JsonObject): AzureSettings {
  const { document } = settle(draftProvider(sectionsOf(readModel(model).value)));
  const azure = JSON.parse(JSON.stringify(conform(azureSchema, document).value));
  return azureSettings({ name: 'slipway', provider: { azure } });
}

/** Besides those that are secret by their name's ending. An add-on's `data` stays, as the model is read again. */
const secretFields = /^(extensionParameters|urlQuery|workspaceKey|applicationInsightsKey)$/i;

/** Maps whose keys are the user's own, such as `--anonymous-auth` or a label, and say nothing of their values. */
const freeMaps = /^((kubelet|apiServer|(cloud)?ControllerManager|scheduler)Config|customNodeLabels|(customVM)?Tags)$/i;

/** The model with its secrets blank, and without its certificates, which are of no use without their keys. */
export function modelWithoutSecrets(model: JsonObject): JsonObject {
  const blanked = (value: Json, isSecret: boolean): Json => {
    if (Array.isArray(value)) return value.map((item) => blanked(item, isSecret));
    if (isJsonObject(value)) return modelWithoutSecrets(value);
    return isSecret && value !== null && typeof value !== 'boolean' ? '' : value;
  };
  return Object.fromEntries(
    Object.entries(model)
      .filter(([key]) => key.toLowerCase() !== 'certificateprofile')
      .map(([key, value]) => [
        key,
        freeMaps.test(key) ? value : blanked(value, isSecretName(key) || secretFields.test(key)),
      ]),
  );
}
