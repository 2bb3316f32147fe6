import type { JsonObject } from '../../../base/json.ts';
import type { Settings } from '../../../base/settings.ts';
import { azureAccessOf } from '../../../spec/formats/vlabs/access.ts';
import type { DataDisks } from '../../data-disks.ts';
import { azureDataDisks } from './data-disks.ts';

/** For a cluster that aks-engine made. Its API model names no subscription, but each disk's ID does. */
export function dataDisksOfModel(model: JsonObject, settings: Settings): DataDisks {
  return azureDataDisks(async (subscriptionId, task) =>
    (await import('../cloud/connect.ts')).connect({ ...azureAccessOf(model), subscriptionId }, settings, task),
  );
}
