// vSphere's data as plain values, in both directions. Its schema is a sequence throughout, so the order of keys counts.
import { XMLParser } from 'fast-xml-parser';
import { SlipwayError } from '../../../base/errors.ts';

/** A managed object, such as `VirtualMachine` `vm-42`. */
export class Ref {
  constructor(
    readonly type: string,
    readonly value: string,
  ) {}
}

/** A list is an element that is repeated. */
export type Value = string | number | boolean | Ref | Data | readonly Value[] | undefined;

export interface Data {
  /** Needed where the schema has only a base type. With `$text`, this is a simple value such as an `xsd:string`. */
  $type?: string;
  [element: string]: Value;
}

const escapes: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;', '\r': '&#13;' };
const named: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"', apos: "'" };

function escaped(text: string): string {
  if (/[^\t\n\r -\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/u.test(text)) {
    // It may be the password, so it is not shown.
    throw new SlipwayError(
      'bad-character',
      'A setting for vSphere holds a control character, which XML cannot carry.',
      {
        kind: 'config',
        hint: 'Look at the names under provider.vsphere, and at the user and the password.',
      },
    );
  }
  return text.replace(/[&<>"\r]/g, (mark) => escapes[mark] ?? mark);
}

function unescaped(text: string): string {
  return text.replace(/&(?:#(x[\da-f]{1,5}|\d{1,6})|(\w{2,4}));/gi, (whole, number?: string, name?: string) =>
    number ? String.fromCodePoint(Number(`0${number}`)) : (named[name ?? ''] ?? whole),
  );
}

const isList = (value: Value): value is readonly Value[] => Array.isArray(value);

function element(name: string, value: Value): string {
  if (value === undefined) return '';
  if (isList(value)) return value.map((item) => element(name, item)).join('');
  if (value instanceof Ref) return `<${name} type="${escaped(value.type)}">${escaped(value.value)}</${name}>`;
  if (typeof value !== 'object') return `<${name}>${escaped(String(value))}</${name}>`;
  const { $type, $text, ...rest } = value;
  const inner = $text === undefined ? elements(rest) : escaped(String($text));
  return `<${name}${$type ? ` xsi:type="${escaped($type)}"` : ''}>${inner}</${name}>`;
}

function elements(data: Data): string {
  return Object.entries(data)
    .map(([name, value]) => element(name, value))
    .join('');
}

export function envelope(method: string, parameters: Data): string {
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    '<soapenv:Envelope xmlns:soapenv="http://schemas.xmlsoap.org/soap/envelope/"',
    ' xmlns:xsd="http://www.w3.org/2001/XMLSchema" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance">',
    `<soapenv:Body><${method} xmlns="urn:vim25">${elements(parameters)}</${method}></soapenv:Body></soapenv:Envelope>`,
  ].join('');
}

/** As the parser gives them: `{ name: children, ':@': attributes }`, or `{ '#text': text }`. */
type Node = Record<string, unknown>;

const parser = new XMLParser({
  preserveOrder: true,
  ignoreAttributes: false,
  attributeNamePrefix: '',
  ignoreDeclaration: true,
  ignorePiTags: true,
  parseTagValue: false,
  trimValues: false,
  processEntities: false,
});

const local = (name: string): string => name.slice(name.indexOf(':') + 1);

/** The one element in the envelope's body, or nothing if the text is not SOAP. Simple values stay text. */
export function bodyOf(text: string): { name: string; data: Value } | undefined {
  // SOAP allows none, and so no entity is ever expanded.
  if (/<!DOCTYPE/i.test(text)) return undefined;
  try {
    const within = (nodes: Node[], name: string): Node[] =>
      elementsIn(nodes).find((one) => one.name === name)?.children ?? [];
    const [first] = elementsIn(within(within(parser.parse(text), 'Envelope'), 'Body'));
    return first && { name: first.name, data: dataOf(first) };
  } catch {
    return undefined;
  }
}

interface Element {
  name: string;
  attributes: Record<string, string>;
  children: Node[];
}

function elementsIn(nodes: Node[]): Element[] {
  return nodes.flatMap((node) => {
    const name = Object.keys(node).find((key) => key !== ':@' && key !== '#text');
    if (!name) return [];
    const attributes = (node[':@'] ?? {}) as Element['attributes'];
    return [{ name: local(name), attributes, children: node[name] as Node[] }];
  });
}

function dataOf({ attributes, children }: Element): Value {
  // The prefix of `xsi:type` is the server's choice.
  const declared = Object.entries(attributes).find(([name]) => name.endsWith(':type'))?.[1];
  const $type = declared && local(declared);
  const inner = elementsIn(children);
  if ($type?.startsWith('ArrayOf')) return inner.map(dataOf);
  if (inner.length === 0) {
    const text = unescaped(children.map((node) => node['#text'] ?? '').join(''));
    if (attributes.type && text) return new Ref(unescaped(attributes.type), text);
    return $type && /^[A-Z]/.test($type) && !text.trim() ? { $type } : text;
  }
  const byName = new Map<string, Value[]>();
  for (const one of inner)
    byName
      .set(one.name, byName.get(one.name) ?? [])
      .get(one.name)
      ?.push(dataOf(one));
  const fields = [...byName].map(([name, values]) => [name, values.length > 1 ? values : values[0]]);
  return { ...($type && { $type }), ...Object.fromEntries(fields) };
}
