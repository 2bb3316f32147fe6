import * as z from 'zod';
import { isJsonObject, type Json } from '../../../base/json.ts';
import { type Finding, noEffect, type Path, refusal, warningAt } from '../../findings.ts';
import { shapeFor } from '../conform.ts';
import * as field from '../fields.ts';

/** What becomes of a field of the model. A section's holds for all that is in it. */
export interface Fate {
  kind: 'honoured' | 'without effect' | 'refused';
  /** What it becomes, or why not. */
  note: string;
  /** Values that ask for what slipway does anyway. By default those that Go reads as not set. */
  harmless?: Json[] | undefined;
}

export const fates = z.registry<Fate>();

export const text = z.string();
export const number = z.number();
export const toggle = z.boolean();
export const texts = z.array(text);
export const textMap = z.record(z.string(), z.union([z.string(), z.number(), z.boolean()]).transform(String));

/** One of `words`, in any letter case. */
export function choice<const Word extends string>(...words: Word[]): z.ZodType<Word, string> {
  const known = (written: string): string =>
    words.find((word) => word.toLowerCase() === written.toLowerCase()) ?? written;
  return z.string().transform(known).pipe(z.enum(words));
}

function withFate<S extends z.ZodType>(schema: S, fate: Fate): z.ZodOptional<S> {
  const optional = schema.optional();
  fates.add(optional, fate);
  return optional;
}

export function honoured<S extends z.ZodType>(schema: S, note: string): z.ZodOptional<S> {
  return withFate(schema, { kind: 'honoured', note });
}

type Unread = z.ZodOptional<z.ZodType>;

export function idle(note: string, harmless?: Json[], schema: z.ZodType = field.json): Unread {
  return withFate(schema, { kind: 'without effect', note, harmless });
}

/** For what a cluster would be unsafe or useless without. */
export function refused(note: string, schema: z.ZodType = field.json): Unread {
  return withFate(schema, { kind: 'refused', note });
}

/** The fields in `names`, which spaces divide. Their values are not read. */
export function each(names: string, schema: Unread = field.json.optional()): Record<never, Unread> {
  return Object.fromEntries(names.split(/\s+/).map((name) => [name, schema]));
}

export function section(names: string, more: z.ZodRawShape = {}): z.ZodObject {
  return z.strictObject({ ...each(names), ...more });
}

export function replaced(path: Path, message: string): Finding {
  return warningAt(path, 'replaced', message);
}

export function isUnset(value: Json | undefined): boolean {
  return typeof value === 'object' && value !== null ? Object.values(value).every(isUnset) : !value;
}

/** A finding for each field of `value` that is set and not honoured. */
export function noticeFates(schema: z.core.$ZodType, value: Json, path: Path = []): Finding[] {
  const fate = fates.get(schema);
  if (fate && fate.kind !== 'honoured') {
    if (fate.harmless ? fate.harmless.includes(value) : isUnset(value)) return [];
    return [(fate.kind === 'refused' ? refusal : noEffect)(path, fate.note)];
  }
  const inner = shapeFor(schema, value);
  if (inner instanceof z.ZodArray && Array.isArray(value)) {
    return value.flatMap((item, index) => noticeFates(inner.element, item, [...path, index]));
  }
  if (!(inner instanceof z.ZodObject) || !isJsonObject(value)) return [];
  return Object.entries(value).flatMap(([key, item]) =>
    Object.hasOwn(inner.shape, key) ? noticeFates(inner.shape[key], item, [...path, key]) : [],
  );
}
