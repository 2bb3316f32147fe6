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
    const after = 'from' in step && placed === undefined ? undefined : attempt(before, step);
    if (isJsonObject(after)) return after;
    const fault = step.op === 'test' ? 'the value there is another' : 'the document has no such place';
    throw invalid(
      `Operation ${index + 1} of the JSON patch, ${step.op} ${quote(step.path)}, fails: ${fault}.`,
      'Check the path, or use a merge patch, which makes what is missing.',
    );
  }, structuredClone(document));
}

/** The library's own would also find what objects inherit, such as `constructor`. */
function valueFrom(document: JsonObject, pointer: string): unknown {
  const keys = pointer.split('/').slice(1).map(jsonPatch.unescapePathComponent);
  return keys.reduce<unknown>(
    (inner, key) => (inner instanceof Object ? Object.getOwnPropertyDescriptor(inner, key)?.value : undefined),
    document,
  );
}

function attempt(document: JsonObject, step: Operation): unknown {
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
