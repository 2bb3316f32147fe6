import type { Scalar } from 'yaml';

type Value = string | number | boolean | null;

const words = new Map<string, boolean>([
  ...['y', 'Y', 'yes', 'Yes', 'YES', 'true', 'True', 'TRUE', 'on', 'On', 'ON'].map((word) => [word, true] as const),
  ...['n', 'N', 'no', 'No', 'NO', 'false', 'False', 'FALSE', 'off', 'Off', 'OFF'].map((word) => [word, false] as const),
]);

/** The truth value that YAML 1.1 gives a word. */
export function booleanIn(word: string): boolean | undefined {
  return words.get(word);
}

/** Keeps `1.30` and `007` as text, where a number would lose digits. Fields that want a number convert it later. */
export function asWritten(scalar: Scalar): Value {
  const value = jsonValueOf(scalar);
  return value === null || String(value) === scalar.source ? value : (scalar.source ?? value);
}

/** YAML 1.1 as Kubernetes has it: `no` is false and `0644` is octal, but dates and `1:30` stay text. */
export function asKubernetes(scalar: Scalar): Value {
  if (scalar.type !== 'PLAIN' || scalar.tag !== undefined) return jsonValueOf(scalar);
  const source = scalar.source ?? '';
  return booleanIn(source) ?? integerIn(source) ?? jsonValueOf(scalar);
}

/** Kubernetes would keep every digit of such an integer, and a JavaScript number cannot. */
export function losesDigits(scalar: Scalar): boolean {
  return typeof asKubernetes(scalar) === 'number' && !Number.isSafeInteger(integerIn(scalar.source ?? '') ?? 0);
}

function integerIn(source: string): number | undefined {
  const [, sign, digits] = /^([-+]?)(0b[01_]+|0x[\da-fA-F_]+|\d[\d_]*)$/.exec(source) ?? [];
  const size = Number(digits?.replaceAll('_', '').replace(/^0(?=[0-7]+$)/, '0o'));
  if (!Number.isFinite(size)) return undefined;
  return sign === '-' ? 0 - size : size;
}

function jsonValueOf({ value, source }: Scalar): Value {
  if (value === null || typeof value === 'string' || typeof value === 'boolean') return value;
  return typeof value === 'number' && Number.isFinite(value) ? value : (source ?? '');
}
