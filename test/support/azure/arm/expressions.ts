// The language of ARM templates, with those of its functions that need nothing but their arguments.
import { createHash } from 'node:crypto';
import { isObject, refuse, same } from './basics.ts';

export const invalidTemplate = (why) =>
  refuse(400, 'InvalidTemplate', `Deployment template validation failed: '${why}'.`);

const hash = (parts) => createHash('sha256').update(parts.join('-')).digest('hex');
const asText = (value) => (typeof value === 'string' ? value : JSON.stringify(value));
const pure = {
  concat: (...parts) => (Array.isArray(parts[0]) ? parts.flat() : parts.join('')),
  format: (text, ...values) =>
    text.replace(/\{\{|\}\}|\{(\d+)\}/g, (all, index) => (index ? asText(values[index]) : all[0])),
  base64: (text) => Buffer.from(text).toString('base64'),
  string: asText,
  json: JSON.parse,
  toLower: (text) => text.toLowerCase(),
  replace: (text, from, to) => text.split(from).join(to),
  guid: (...parts) => hash(parts).replace(/^(.{8})(.{4})(.{4})(.{4})(.{12}).*/, '$1-$2-$3-$4-$5'),
  uniqueString: (...parts) => hash(parts).slice(0, 13),
};

/** By a name in any case, as everything in a template is. */
export function member(object, name, what) {
  const key = Object.keys(object ?? {}).find((one) => same(one, String(name)));
  return key === undefined ? invalidTemplate(`The ${what} '${name}' is not found`) : object[key];
}

/** Evaluates every expression in `value`, in keys too. */
export function evaluate(value, functions) {
  if (Array.isArray(value)) return value.map((item) => evaluate(item, functions));
  if (isObject(value)) return Object.fromEntries(evaluate(Object.entries(value), functions));
  if (typeof value !== 'string' || !/^\[.*\]$/s.test(value)) return value;
  if (value.startsWith('[[')) return value.slice(1);
  if (value.length > 24_576) invalidTemplate('An expression is longer than 24576 characters');
  const tokens = value.slice(1, -1).match(/'(?:[^']|'')*'|-?\w+|\S/g) ?? [];
  const unparsable = () => invalidTemplate(`Unable to parse language expression ${value}`);
  const take = (token) => tokens[0] === token && tokens.shift();
  function expression() {
    const token = tokens.shift() ?? unparsable();
    if (/^'.*'$/s.test(token)) return token.slice(1, -1).replaceAll("''", "'");
    if (/^-?\d+$/.test(token)) return Number(token);
    if (!take('(')) unparsable();
    const args = [];
    while (!take(')')) args.push(args.length === 0 || take(',') ? expression() : unparsable());
    let result = member({ ...pure, ...functions }, token, 'template function')(...args);
    while (['.', '['].includes(tokens[0])) {
      const isIndex = tokens.shift() === '[';
      result = member(result, isIndex ? expression() : tokens.shift(), 'property');
      if (isIndex && !take(']')) unparsable();
    }
    return result;
  }
  const result = expression();
  return tokens.length === 0 ? result : unparsable();
}
