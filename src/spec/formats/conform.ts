import * as z from 'zod';
import { isJsonObject, type Json, type JsonObject } from '../../base/json.ts';
import { errorAt, type Finding, formatPath, type Path, quote, warningAt } from '../findings.ts';
import { booleanIn } from '../input/scalars.ts';
import { either, suggest } from '../suggest.ts';

/** What could be kept of an input. Wrong fields fall back to their defaults and wrong list items are left out. */
export interface Salvage<T> {
  value: T;
  findings: Finding[];
  /** Where a path in `value` was in the input. They differ after a list item that was left out. */
  origin(path: Path): Path;
  /** False for a field that holds its default only because what was written is wrong, and for the item past the end of a list that lost some. */
  trusts(path: Path): boolean;
}

type Schema = z.core.$ZodType;

interface At {
  written: Path;
  kept: Path;
}

/**
 * zod gives no value once any field fails, and checks across fields need one. So this walks the schema, lets zod judge
 * each leaf alone, and parses what is left. The schema must accept `{}`.
 */
export function conform<T>(schema: z.ZodType<T>, input: Json): Salvage<T> {
  const walker = new Walker();
  const value = schema.parse(walker.walk(schema, input, { written: [], kept: [] }) ?? {});
  const prefixes = (path: Path): Path[] => path.map((_, index) => path.slice(0, path.length - index));
  return {
    value,
    findings: walker.findings,
    origin(path: Path): Path {
      for (const prefix of prefixes(path)) {
        const written = walker.items.get(formatPath(prefix));
        if (written) return [...written, ...path.slice(prefix.length)];
      }
      return path;
    },
    trusts: (path: Path): boolean => !prefixes(path).some((prefix) => walker.defaulted.has(formatPath(prefix))),
  };
}

class Walker {
  readonly findings: Finding[] = [];
  readonly items = new Map<string, Path>();
  readonly defaulted = new Set<string>();

  /** Gives `undefined` for a value that cannot be kept. */
  walk(outer: Schema, value: Json, at: At): Json | undefined {
    const schema = shapeFor(outer, value);
    if (schema instanceof z.ZodArray && Array.isArray(value)) return this.list(schema, value, at);
    if (schema instanceof z.ZodRecord && isJsonObject(value)) return this.record(schema, value, at);
    if (schema instanceof z.ZodObject && isJsonObject(value)) return this.object(schema, value, at);
    if (!(schema instanceof z.ZodObject)) return this.leaf(schema, value, at.written);
    this.findings.push(
      wrongType(at.written, value, `a map with fields such as ${either(Object.keys(schema.shape).slice(0, 4))}`),
    );
    return undefined;
  }

  private object(schema: z.ZodObject, value: JsonObject, at: At): Json | undefined {
    const fields = new Map<string, Schema>(Object.entries(schema.shape));
    const open = schema.def.catchall !== undefined && !(schema.def.catchall instanceof z.ZodNever);
    const result: JsonObject = {};
    for (const [key, item] of Object.entries(value)) {
      if (fields.has(key)) continue;
      if (open) result[key] = item;
      else this.unknown(key, [...fields.keys()], at.written);
    }
    let whole = true;
    for (const [key, field] of fields) {
      const required = field._zod.optin === undefined;
      const item = value[key] ?? undefined;
      const inner = below(at, key, key);
      const kept = item === undefined ? undefined : this.walk(field, item, inner);
      if (kept !== undefined) result[key] = kept;
      else if (required) whole = false;
      else if (item !== undefined) this.defaulted.add(formatPath(inner.kept));
      if (item === undefined && required) {
        const about = z.globalRegistry.get(field)?.description ?? '';
        this.findings.push(errorAt(inner.written, 'missing-field', `${key} is missing. Add it. ${about}`.trim()));
      } else if (value[key] === null && !isSection(field)) {
        // Often a variable that a template did not fill in.
        const message = `${key} has no value, so its default is used. Give it one, or remove it.`;
        this.findings.push(warningAt(inner.written, 'empty-value', message));
      }
    }
    if (whole) return result;
    // The next list item takes this one's place.
    for (const key of fields.keys()) this.defaulted.delete(formatPath([...at.kept, key]));
    return undefined;
  }

  private unknown(key: string, known: string[], path: Path): void {
    const message = `Unknown field ${quote(key)}. ${suggest(key, known)}`;
    this.findings.push({ ...errorAt([...path, key], 'unknown-field', message), onKey: true });
  }

  private list(schema: z.ZodArray, value: Json[], at: At): Json {
    const result: Json[] = [];
    for (const [index, item] of value.entries()) {
      const inner = below(at, index, result.length);
      const kept = this.walk(schema.element, item, inner);
      if (kept === undefined) continue;
      this.items.set(formatPath(inner.kept), inner.written);
      result.push(kept);
    }
    if (result.length < value.length) this.defaulted.add(formatPath([...at.kept, result.length]));
    return result;
  }

  private record(schema: z.ZodRecord, value: JsonObject, at: At): Json {
    const result: JsonObject = {};
    for (const [key, item] of Object.entries(value)) {
      const inner = below(at, key, key);
      const issues = z.safeParse(schema.keyType, key).error?.issues ?? [];
      for (const issue of issues) this.findings.push({ ...explain(issue, key, inner.written), onKey: true });
      const kept = this.walk(schema.valueType, item, inner);
      if (issues.length === 0 && kept !== undefined) result[key] = kept;
    }
    return result;
  }

  private leaf(schema: Schema, written: Json, path: Path): Json | undefined {
    const value = coerce(schema instanceof z.ZodPipe ? schema.in : schema, written);
    const issue = z.safeParse(schema, value).error?.issues[0];
    if (!issue) return value;
    this.findings.push(explain(issue, value, path));
    return undefined;
  }
}

function below(at: At, written: string | number, kept: string | number): At {
  return { written: [...at.written, written], kept: [...at.kept, kept] };
}

/** Looks through defaults, and picks the side of a "text or map" union that the value is meant for. */
export function shapeFor(schema: Schema, value: Json): Schema {
  if (schema instanceof z.ZodDefault || schema instanceof z.ZodPrefault || schema instanceof z.ZodOptional) {
    return shapeFor(schema.unwrap(), value);
  }
  if (schema instanceof z.ZodNullable) return shapeFor(schema.unwrap(), value);
  if (!(schema instanceof z.ZodUnion)) return schema;
  return schema.options.find((option) => option instanceof z.ZodObject === isJsonObject(value)) ?? schema;
}

function isSection(field: Schema): boolean {
  const schema = shapeFor(field, null);
  return schema instanceof z.ZodObject || schema instanceof z.ZodRecord || schema instanceof z.ZodArray;
}

/** Quotes around a number or a truth value change nothing, nor does their absence around a name like `2024`. */
function coerce(schema: Schema, value: Json): Json {
  if (typeof value === 'number' && schema instanceof z.ZodString) return String(value);
  if (typeof value !== 'string') return value;
  if (schema instanceof z.ZodBoolean) return booleanIn(value.trim()) ?? value;
  const numeric = schema instanceof z.ZodNumber && /^[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i.test(value.trim());
  return numeric ? Number(value) + 0 : value;
}

const wanted = new Map<string, string>([
  ['string', 'text'],
  ['number', 'a number'],
  ['boolean', 'true or false'],
  ['array', 'a list, with "- " before each item'],
  ['record', 'a map of "key: value" lines'],
]);

function explain(issue: z.core.$ZodIssue, value: Json, path: Path): Finding {
  const mismatch = (what: string): Finding => wrongType(path, value, what);
  switch (issue.code) {
    case 'custom':
      return errorAt(path, String(issue.params?.code ?? 'invalid-value'), issue.message);
    case 'invalid_type':
      return mismatch(wanted.get(issue.expected) ?? issue.expected);
    case 'invalid_union':
      return mismatch('text, a number, true or false');
    case 'invalid_value': {
      const choices = issue.values.map(String);
      if (typeof value === 'object') return mismatch(either(choices));
      const word = String(value);
      return errorAt(path, 'invalid-value', `${quote(word)} is not a choice here. ${suggest(word, choices)}`);
    }
    default:
      return errorAt(path, 'invalid-value', issue.message);
  }
}

function wrongType(path: Path, value: Json, what: string): Finding {
  return errorAt(path, 'wrong-type', `Found ${kindOf(value)}. Write ${what}.`);
}

/** Not the value itself: text in the wrong place may be a secret. */
function kindOf(value: Json): string {
  if (value === null) return 'no value';
  if (typeof value === 'object') return Array.isArray(value) ? 'a list' : 'a map';
  return typeof value === 'string' ? 'text' : String(value);
}
