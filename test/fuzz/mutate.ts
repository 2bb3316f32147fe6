import { createHash } from 'node:crypto';
import { slotsIn } from '../support/sample-configs.ts';

/** The same seed and number always give the same input, so one that fails can be made again by itself. */
export function randomFor(seed, number) {
  let state = createHash('sha256').update(`${seed}/${number}`).digest().readUInt32LE() || 1;
  const below = (limit) => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return Math.floor(((state >>> 0) / 2 ** 32) * limit);
  };
  const pick = (list) => list[below(list.length)];
  return {
    below,
    pick,
    oneIn: (count) => below(count) === 0,
    some: (most, make) => Array.from({ length: 1 + below(1 + below(most)) }, make),
  };
}

const words = [
  ...['', ' ', '-', '--x', '.', '..', '/', '*', '~', '%', '%zz', '$(a)', '\\', '"', "'", '(', '[', '\n', '\0', 'é'],
  ...['\ud800', '\u2028', '__proto__', 'constructor', 'toString', 'length', 'null', 'true', 'no', '1.30', '1e999'],
  ...['0', '-1', '007', '99999999999999999999', '1Ei', '0.0.0.0/0', '10.0.0.0/32', '::/0', 'fd00::/8', 'fe80::1%a'],
  ...['[::1]:0', 'a:99999', 'http://', 'https://[', 'http://a:b@c:1/', 'xn--a', '1.2.3', '0x7f.1', 'a,b', 'a=b', '{}'],
];
const values = [
  null,
  true,
  false,
  0,
  -1,
  0.5,
  2,
  5000,
  65_536,
  2 ** 53,
  1e308,
  [],
  {},
  [null],
  [[]],
  [{}],
  { toString: 0 },
];
const marks = [
  ...'\n\t\r"\'[]{}:,#|>?%=.\\\0',
  ...['- ', ': ', '&a ', '*a ', '<<: ', '<<: *a\n', '!!set ', '!!binary ', '? ', '\n---\n', '%YAML 1.1\n'],
  ...['//', '/*', '*/', '"""', '[[', '\\u', '\ufeff', '\u00a0'],
];

export function junk(random) {
  if (random.oneIn(30))
    return random.pick([...words, ...marks, 'a', 'a.', 'a-', '1']).repeat(random.pick([70, 20_000]));
  if (random.oneIn(12)) return { [random.pick(words)]: junk(random) };
  return structuredClone(random.pick(random.oneIn(2) ? words : values));
}

/** Changes a few places in a copy. `donors` are the places of other samples, whose fields it may take. */
export function mutateValue(random, original, donors = []) {
  const root = { value: structuredClone(original) };
  random.some(5, () => {
    const slots = slotsIn(root);
    const { parent, key, path } = random.pick(slots);
    const old = parent[key];
    const namesakes = donors.filter((donor) => donor.key === key && donor.path.at(-2) === path.at(-2));
    const donor = random.pick(namesakes.length > 0 && !random.oneIn(5) ? namesakes : slots);
    const given = structuredClone(donor.parent[donor.key]);
    const put = (name, value) =>
      Object.defineProperty(parent, name, { value, enumerable: true, writable: true, configurable: true });
    const way = parent === root ? random.below(4) : random.below(7);
    if (way === 0) put(key, junk(random));
    else if (way === 1) put(key, typeof old === 'string' ? mutateText(random, old) : given);
    else if (way <= 3)
      put(key, old?.constructor === Object && given?.constructor === Object ? { ...old, ...given } : given);
    else if (Array.isArray(parent)) parent.splice(Number(key), 1, ...(way === 4 ? [] : [old, structuredClone(old)]));
    else if (way === 4) delete parent[key];
    else put(way === 5 ? random.pick([key.toUpperCase(), ...words]) : donor.key, way === 5 ? old : given);
  });
  return root.value;
}

export function mutateText(random, original) {
  let text = original;
  random.some(4, () => {
    const [at, from] = [random.below(text.length + 1), random.below(text.length + 1)];
    const piece = random.pick([random.pick(marks), random.pick(words), text.slice(from, from + random.below(60)), '']);
    const times = random.oneIn(25) ? random.pick([3, 150, 5000]) : 1;
    text = text.slice(0, at) + piece.repeat(times) + text.slice(at + random.pick([0, 0, 1, random.below(20)]));
  });
  return text;
}

export function mutateBytes(random, original) {
  let bytes = Buffer.from(original);
  random.some(4, () => {
    const at = random.below(bytes.length);
    const way = random.below(6);
    if (way === 0) bytes = bytes.subarray(0, at);
    else if (way === 1) bytes = Buffer.concat([bytes.subarray(0, at), bytes.subarray(random.below(bytes.length))]);
    else bytes[at] = random.pick([0, 0x80, 0xff, random.below(256)]);
  });
  return bytes;
}

/** A file's content, changed as JSON where it is that. */
export function mutateContent(random, content) {
  const text = String(content);
  try {
    if (!random.oneIn(6)) return JSON.stringify(mutateValue(random, JSON.parse(text)), null, 2);
  } catch {
    // It is no JSON.
  }
  return mutateText(random, text);
}
