// `--set`, in aks-engine's syntax.
import { SlipwayError } from '../base/errors.ts';
import { isJsonObject, type Json, type JsonObject } from '../base/json.ts';
import { formatPath, type Path } from './findings.ts';
import { isApiModel } from './formats/recognise.ts';
import { maxDepth, reservedKey } from './input/limits.ts';

/** In an API model, a path that starts at no field of the top lies under `properties`. */
export interface Assignment {
  path: Path;
  value: Json;
}

const topOfModel = /^(properties|location|tags|apiVersion)$/i;

/** Values are never shown, as they may be secrets. */
function wrongSet(message: string): SlipwayError {
  const hint =
    'Write it like --set masterProfile.count=3,agentPoolProfiles[0].vmSize=Standard_D4_v2, and put quotes around a value with a comma.';
  return new SlipwayError('invalid-set', message, { kind: 'usage', hint });
}

function parsePath(key: string, place: string): Path {
  const path = key.split('.').flatMap((step) => {
    const [, name, indexes = ''] = /^([^[\]\s]+)((?:\[\d{1,4}\])*)$/.exec(step) ?? [];
    if (name === undefined || name === reservedKey) throw wrongSet(`${place} does not start with the path of a field.`);
    return [name, ...(indexes.match(/\d+/g) ?? []).map(Number)];
  });
  if (path.length > maxDepth) throw wrongSet(`${place} has a path that is too deep.`);
  return path;
}

function parseValue(text: string): Json {
  if (/^(true|false)$/.test(text)) return text === 'true';
  return /^(0|-?[1-9]\d{0,14})$/.test(text) ? Number(text) : text;
}

/** Reads `a.b=1,c[0].d="x,y"`. What is in quotes stays text. */
export function parseSet(text: string): Assignment[] {
  const pair = /([^=,"']*)=(?:"([^"]*)"|'([^']*)'|(?!["'])([^,]*))(?:,|$)/y;
  const assignments: Assignment[] = [];
  do {
    const place = `Pair ${assignments.length + 1} of --set`;
    const [, key, double, single, bare = ''] = pair.exec(text) ?? [];
    if (key === undefined) throw wrongSet(`${place} is not key=value.`);
    assignments.push({ path: parsePath(key.trim(), place), value: double ?? single ?? parseValue(bare) });
  } while (pair.lastIndex < text.length);
  return assignments;
}

function keyIn(object: JsonObject, name: string): string | undefined {
  return Object.hasOwn(object, name)
    ? name
    : Object.keys(object).find((key) => key.toLowerCase() === name.toLowerCase());
}

/** The value at a path whose keys match in any letter case. */
export function fieldAt(value: Json | undefined, ...path: Path): Json | undefined {
  return path.reduce((inner, step) => {
    if (typeof step === 'number') return Array.isArray(inner) ? inner[step] : undefined;
    const key = isJsonObject(inner) ? keyIn(inner, step) : undefined;
    return isJsonObject(inner) && key !== undefined ? inner[key] : undefined;
  }, value);
}

/** Gives the changed document, and the paths that no longer come from the file, in its own spelling. */
export function assign(original: JsonObject, given: (string | Assignment)[]): { document: JsonObject; paths: Path[] } {
  const paths: Path[] = [];
  const put = (owner: Json | undefined, [step, ...rest]: Path, value: Json, at: Path): Json => {
    if (step === undefined || (owner ?? null) === null) paths.push(at);
    if (step === undefined) return value;
    const inner = owner ?? (typeof step === 'number' ? [] : {});
    if (typeof step === 'string' && isJsonObject(inner)) {
      const key = keyIn(inner, step);
      return { ...inner, [key ?? step]: put(fieldAt(inner, step), rest, value, [...at, key ?? step]) };
    }
    if (typeof step === 'number' && Array.isArray(inner)) {
      if (step > inner.length)
        throw wrongSet(`--set names item ${step} of ${formatPath(at)}, whose next is ${inner.length}.`);
      return [...inner.slice(0, step), put(inner[step], rest, value, [...at, step]), ...inner.slice(step + 1)];
    }
    throw wrongSet(`--set takes ${formatPath(at)} for a ${typeof step === 'number' ? 'list' : 'map'}, and it is none.`);
  };
  let document = original;
  for (const { path, value } of given.flatMap((one) => (typeof one === 'string' ? parseSet(one) : one))) {
    const isBelow = isApiModel(original) && !topOfModel.test(String(path[0]));
    const changed = put(document, isBelow ? ['properties', ...path] : path, value, []);
    if (isJsonObject(changed)) document = changed;
  }
  return { document, paths };
}

export function withAssignments(document: JsonObject, given: (string | Assignment)[]): JsonObject {
  return assign(document, given).document;
}
