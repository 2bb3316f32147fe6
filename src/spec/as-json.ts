import { isJsonObject, type JsonObject } from '../base/json.ts';

/** Leaves out the fields that are `undefined`. */
export function asJson(value: object): JsonObject {
  const json: unknown = JSON.parse(JSON.stringify(value));
  return isJsonObject(json) ? json : {};
}
