export type Json = null | boolean | number | string | Json[] | JsonObject;

export interface JsonObject {
  [key: string]: Json;
}

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** The value at a path of keys, if there is one. */
export function valueAt(value: Json | undefined, ...path: string[]): Json | undefined {
  return path.reduce((inner, key) => (isJsonObject(inner) ? inner[key] : undefined), value);
}

/** The items of the list at a path; none if there is no list. */
export function listAt(value: Json | undefined, ...path: string[]): Json[] {
  const list = valueAt(value, ...path);
  return Array.isArray(list) ? list : [];
}

/** The object at a path; an empty one if there is none. */
export function objectAt(value: Json | undefined, ...path: string[]): JsonObject {
  const found = valueAt(value, ...path);
  return isJsonObject(found) ? found : {};
}

/** The number at a path; 0 if there is none. */
export function numberAt(value: unknown, ...path: string[]): number {
  const found = path.reduce((inner, key) => (isJsonObject(inner) ? inner[key] : undefined), value);
  return typeof found === 'number' ? found : 0;
}

/** `String` for a value that nothing has checked: that throws on a map with the key `toString`. */
export function asText(value: unknown): string {
  if (Array.isArray(value)) return '[...]';
  return isJsonObject(value) ? '{...}' : String(value);
}

/** For a program's output, which is its complaint when it is not JSON. */
export function parseIfJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
