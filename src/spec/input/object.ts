import type { Json, JsonObject } from '../../base/json.ts';
import { sizeInWords } from '../../base/limits.ts';
import { errorAt, type Finding, type Path, Unreadable } from '../findings.ts';
import type { Input } from './document.ts';
import {
  brokenCharacter,
  brokenCharacterMessage,
  maxConfigBytes,
  maxDepth,
  reservedKey,
  reservedKeyMessage,
  tooDeep,
} from './limits.ts';

/** Copies a caller's object as plain data, under the limits that a file has. */
export function inputFromObject(config: unknown): Input {
  const findings: Finding[] = [];
  let bytes = 0;

  function copy(value: unknown, path: Path): Json | undefined {
    if (path.length > maxDepth) throw new Unreadable('too-deep', tooDeep);
    bytes += String(path.at(-1) ?? '').length + (typeof value === 'string' ? value.length : 1);
    if (bytes > maxConfigBytes) {
      const message = `The config is larger than the limit of ${sizeInWords(maxConfigBytes)}. Move large manifests into files of their own.`;
      throw new Unreadable('too-large', message);
    }
    if ([path.at(-1), value].some((text) => typeof text === 'string' && brokenCharacter.test(text)))
      throw new Unreadable('bad-encoding', brokenCharacterMessage);
    if (value === null || value === undefined) return value;
    if (typeof value === 'string' || typeof value === 'boolean') return value;
    if (typeof value === 'number' && Number.isFinite(value)) return value;
    if (Array.isArray(value)) return Array.from(value, (item, index) => copy(item, [...path, index]) ?? null);
    if (Object.prototype.toString.call(value) !== '[object Object]') {
      const message =
        'JSON cannot hold this value. Use text, a finite number, true, false, an array or a plain object.';
      findings.push(errorAt(path, 'wrong-type', message));
      return undefined;
    }
    const result: JsonObject = {};
    for (const [key, item] of Object.entries(value)) {
      const kept = copy(item, [...path, key]);
      if (key === reservedKey) findings.push(errorAt([...path, key], 'reserved-key', reservedKeyMessage));
      else if (kept !== undefined) result[key] = kept;
    }
    return result;
  }

  return { value: copy(config, []) ?? null, findings, locate: () => undefined };
}
