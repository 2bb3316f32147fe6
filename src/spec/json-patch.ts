import jsonPatch, { type Operation } from 'fast-json-patch';
import * as z from 'zod';
import { SlipwayError } from '../base/errors.ts';
import { isJsonObject, type Json, type JsonObject } from '../base/json.ts';
import { quote } from './findings.ts';
import { isDeeperThan, maxConfigBytes, maxDepth, tooDeep } from './input/limits.ts';

const pointer = z.string().regex(/^(\/|$)/);

const operation = z.union([
  z.object({ op: z.enum(['add', 'replace', 'test']), path: pointer, value: z.json() }),
  z.object({ op: z.enum(['move', 'copy']), path: pointer, from: pointer }),
  z.object({ op: z.literal('remove'), path: pointer }),
]);

/** Applies RFC 6902 operations to a copy. `prepare` may reshape the document for the paths that one of them uses. */
export function applyJsonPatch(
  document: JsonObject,
  operations: Json | undefined,
  prepare: (document: JsonObject, pointers: string[]) => void = () => {},
): JsonObject {
  const example = 'Write each like {op: add, path: /a/b, value: c}.';
  if (!Array.isArray(operations)) throw invalid('A JSON patch is a list of operations.', example);
  let bytes = JSON.stringify(document).length;
  return operations.reduce<JsonObject>((before, written, index) => {
    const step = operation.safeParse(written).data;
    if (!step) throw invalid(`Operation ${index + 1} of the JSON patch is not one of RFC 6902.`, example);
    if (step.op === 'move' && step.path.startsWith(`${step.from}/`))
      throw invalid(`Operation ${index + 1} of the JSON patch moves a value into itself.`, 'Check its from.');
    prepare(before, 'from' in step ? [step.path, step.from] : [step.path]);
    const placed = 'from' in step ? valueFrom(before, step.from) : 'value' in step ? step.value : undefined;
    if ('from' in step) bytes += JSON.stringify(placed ?? '').length;
    if (bytes > 2 * maxConfigBytes)
      throw invalid(`Operation ${index + 1} of the JSON patch makes the document too large.`, 'Copy or move less.');
    if (isDeeperThan(maxDepth + 1 - step.path.split('/').length, placed))
      throw invalid(`Operation ${index + 1} of the JSON patch goes too deep.`, tooDeep);
    const after = basicSteps(step, placed).reduce<unknown>(attempt, before);
    if (isJsonObject(after)) return after;
    const fault = step.op === 'test' ? 'the value there is another' : 'the document has no such place';
    throw invalid(
      `Operation ${index + 1} of the JSON patch, ${step.op} ${quote(step.path)}, fails: ${fault}.`,
      'Check the path, or use a merge patch, which makes what is missing.',
    );
  }, structuredClone(document));
}

/** The library's own move and copy clone the whole document, and do not check where they add. */
function basicSteps(step: Operation, placed: unknown): Operation[] {
  if (!('from' in step)) return [step];
  const add: Operation = { op: 'add', path: step.path, value: structuredClone(placed) };
  return step.op === 'move' ? [{ op: 'remove', path: step.from }, add] : [add];
}

/** The library's own would also find what is no part of the data, such as `constructor` or a list's `length`. */
function valueFrom(document: unknown, pointer: string): unknown {
  const keys = pointer.split('/').slice(1).map(jsonPatch.unescapePathComponent);
  return keys.reduce<unknown>(
    (inner, key) =>
      inner instanceof Object && {}.propertyIsEnumerable.call(inner, key) ? Reflect.get(inner, key) : undefined,
    document,
  );
}

/** The library would take an empty index for 0, and cut a large one down to 32 bits. */
function hasPlace(document: unknown, { op, path }: Operation): boolean {
  if (op !== 'add' || path === '') return valueFrom(document, path) !== undefined;
  const owner = valueFrom(document, path.slice(0, path.lastIndexOf('/')));
  return Array.isArray(owner) ? /\/(-|\d{1,9})$/.test(path) : isJsonObject(owner);
}

function attempt(document: unknown, step: Operation): unknown {
  if (!hasPlace(document, step)) return undefined;
  try {
    return jsonPatch.applyOperation(document, step, true).newDocument;
  } catch {
    // The library's message prints the whole document, secrets and all.
    return undefined;
  }
}

function invalid(message: string, hint: string): SlipwayError {
  return new SlipwayError('invalid-patch', message, { kind: 'config', hint });
}
