import { unescape as unescapeUrl } from 'node:querystring';
import { isJsonObject, parseIfJson } from './json.ts';

/** Where a text holds a secret: from the first index up to the second. */
export type Span = [number, number];

/** How the name of a secret ends, as a flag, a variable or a key. */
const name =
  '(?:passw(?:or)?d|passphrase|[_-]pass|secret|token|credentials?|auth|authorization|key-data|(?:api|access|secret|private|certificate|encryption|account)[-_]?key)';
const secretName = new RegExp(`${name}$`, 'i');

const word = String.raw`[^\s"'\\{[][^\s"'\\]*`;

/** The first group of each is the secret. */
const shapes = [
  // A URL's login, unless it is only the name of a user of SSH.
  /(?<!ssh):\/\/([^\s/"]{1,1024})@/dg,
  /[?&](?:sig|signature|x-(?:amz|goog)-signature)=([^\s&"'\\]+)/dgi,
  // A bootstrap token's second half, and a service account's token.
  /\b[a-z0-9]{6}\.([a-z0-9]{16})\b(?![.-]\w)/dg,
  /(?<![\w-])(eyJ[\w-]+\.[\w-]+\.[\w-]*)/dg,
  /\b(?:Bearer|Basic) ([\w+/=.~-]{16,})/dg,
  // The start of a PEM block in base64, as in a kubeconfig.
  /(LS0tLS1CRUdJTi[\w+/=]+)/dg,
  ...[
    String.raw`${name}["']?[ \t]*[=:][ \t]*"((?:[^"\\\n]|\\.)+)"`,
    String.raw`${name}["']?[ \t]*[=:][ \t]*'([^'\n]+)'`,
    String.raw`${name}\\+"? ?[=:] ?\\+"([^"\n]+?)\\+"`,
    String.raw`${name}=\\*["']?(${word})`,
    String.raw`--[\w-]{0,40}${name} (?!-)(?=\S{6})(${word})`,
    // Errors are sentences with colons in them, so here a plain word counts only as a whole line of YAML.
    String.raw`${name}: (?=[^\s\d]{0,64}\d)(?=\S{6})(${word})`,
    String.raw`^[ \t-]{0,64}[\w.-]{0,64}${name}: +(${word})$`,
    `passw(?:or)?d ?: ?(${word})`,
  ].map((source) => new RegExp(source, 'dgim')),
];

const switchValue = /^(true|false|null|nil),?$/i;
const keyEdge = /-----(BEGIN|END) [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----/g;
/** Ends in base64, whatever a log has put in front. */
const keyLine = /(?:^|\s)[\w+/=]+\r?$|(?:Proc-Type|DEK-Info): |^\s*$/;

export function isSecretName(key: string): boolean {
  return secretName.test(key);
}

/** What looks like a secret, in no order. */
export function secretSpans(text: string): Span[] {
  const spans = keySpans(text);
  for (const shape of shapes) {
    for (const match of text.matchAll(shape)) {
      const span = match.indices?.[1];
      if (span && !switchValue.test(match[1] ?? '')) spans.push(span);
    }
  }
  return spans;
}

/** Private keys, also one whose beginning or end has been cut off. */
function keySpans(text: string): Span[] {
  const edges = [...text.matchAll(keyEdge)];
  return edges.flatMap((edge, index): Span[] => {
    const [before, after] = [edges[index - 1], edges[index + 1]];
    const end = edge.index + edge[0].length;
    if (edge[1] === 'END') {
      if (before?.[1] === 'BEGIN') return [];
      const floor = Math.max(before ? before.index : 0, edge.index - longestKey);
      const lines = text.slice(floor, edge.index).split('\n').reverse();
      return [[Math.max(floor, edge.index - lengthOfKey(lines)), end]];
    }
    if (after?.[1] === 'END' && after.index - end < longestKey) return [[edge.index, after.index + after[0].length]];
    const limit = Math.min(after?.index ?? text.length, end + longestKey);
    return [[edge.index, end + lengthOfKey(text.slice(end, limit).split('\n'))]];
  });
}

const longestKey = 16_384;

/** Of the first line, and of those after it that go on with a key. */
function lengthOfKey([first = '', ...rest]: string[]): number {
  const stranger = rest.findIndex((line) => !keyLine.test(line));
  return [first, ...(stranger < 0 ? rest : rest.slice(0, stranger))].join('\n').length;
}

/** The secrets in a config, a Kubernetes object or a text, so that they can be known wherever they turn up. */
export function secretsIn(value: unknown, depth = 0): string[] {
  if (depth > 64) return [];
  const inner = (item: unknown): string[] => secretsIn(item, depth + 1);
  if (Array.isArray(value)) return value.flatMap(inner);
  if (typeof value === 'string') {
    const shaped = secretSpans(value).flatMap((span) => withParts(value.slice(...span)));
    return [...shaped, ...(value.trimStart().startsWith('{') ? inner(parseIfJson(value)) : [])];
  }
  if (!isJsonObject(value)) return [];
  const named = Object.entries(value).flatMap(([key, item]) => {
    const isSecret = isSecretName(key === 'value' && typeof value.name === 'string' ? value.name : key);
    return isSecret && typeof item === 'string' ? withParts(item) : [];
  });
  const held = value.kind === 'Secret' ? valuesOfSecret(value.data, value.stringData) : [];
  return [...named, ...held, ...[...held, ...Object.values(value)].flatMap(inner)];
}

/** Keys of a Secret that hold what anyone may know. */
const publicKey = /^(namespace|token-id|expiration|description|usage-bootstrap-.*|auth-extra-groups)$|\.crt$/;

function valuesOfSecret(encoded: unknown, plain: unknown): string[] {
  const valuesOf = (data: unknown): string[] =>
    Object.entries(isJsonObject(data) ? data : {}).flatMap(([key, item]) => (publicKey.test(key) ? [] : String(item)));
  return [...valuesOf(encoded).map(fromBase64), ...valuesOf(encoded), ...valuesOf(plain)];
}

/** A login is `user:password`, perhaps in base64 or as part of a URL, and its password turns up alone too. */
function withParts(secret: string): string[] {
  const login = [secret, fromBase64(secret.replace(/^Basic /, ''))].find((text) => /^[!-9;-~]*:[ -~]+$/.test(text));
  if (login === undefined) return [secret];
  const password = login.slice(login.indexOf(':') + 1);
  return [secret, login, password, unescapeUrl(login), unescapeUrl(password)];
}

function fromBase64(text: string): string {
  return Buffer.from(text, 'base64').toString();
}
