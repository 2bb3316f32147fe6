import type { ZodType } from 'zod';
import { SlipwayError } from '../../../base/errors.ts';
import { isJsonObject, type Json, type JsonObject, listAt, valueAt } from '../../../base/json.ts';

export function shaped<T>(schema: ZodType<T>, answer: unknown, what: string): T {
  const parsed = schema.safeParse(answer);
  if (parsed.success) return parsed.data;
  const [{ path = [], message = '' } = {}] = parsed.error.issues;
  throw unexpected(`Azure described ${what} in a way that slipway cannot read: ${[...path, message].join(': ')}.`);
}

export function unexpected(message: string): SlipwayError {
  return new SlipwayError('unexpected-answer', message, {
    kind: 'infrastructure',
    hint: "Check the cloud's endpoints, and any proxy before them.",
  });
}

export function textAt(value: Json | undefined, ...path: string[]): string | undefined {
  const found = valueAt(value, ...path);
  return typeof found === 'string' ? found : undefined;
}

export function objectsAt(value: Json | undefined, ...path: string[]): JsonObject[] {
  return listAt(value, ...path).filter(isJsonObject);
}

/** In lower case. A resource that has none is ready. */
export function stateOf(resource: Json | undefined): string {
  return textAt(resource, 'properties', 'provisioningState')?.toLowerCase() ?? 'succeeded';
}

export function isSettled(state: string): boolean {
  return ['succeeded', 'failed', 'canceled'].includes(state);
}
