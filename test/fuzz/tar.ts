// Writes tar archives byte by byte, as no library would.
import { mutateBytes } from './mutate.ts';

const octal = (number, length) => `${number.toString(8).padStart(length - 1, '0')}\0`;

/** `size` and `fields`, which are `[offset, bytes]`, may lie. The checksum is always right. */
export function tarEntry({ path, type = '0', content = '', linkTo = '', mode = 0o644, size, pax, fields = [] }) {
  const body = Buffer.from(content);
  const header = Buffer.alloc(512);
  header.write(path, 0, 100);
  header.write(`${octal(mode, 8)}${octal(0, 8)}${octal(0, 8)}${octal(size ?? body.length, 12)}${octal(0, 12)}`, 100);
  header.write(`        ${type}`, 148);
  header.write(linkTo, 157, 100);
  header.write('ustar\x0000', 257);
  for (const [offset, bytes] of fields) header.write(bytes, offset, 'latin1');
  header.write(
    octal(
      header.reduce((sum, byte) => sum + byte),
      7,
    ),
    148,
  );
  const long = { ...(path.length > 100 && { path }), ...(linkTo.length > 100 && { linkpath: linkTo }), ...pax };
  const before = Object.keys(long).length > 0 ? [tarEntry({ path: 'pax', type: 'x', content: paxText(long) })] : [];
  return Buffer.concat([...before, header, body, Buffer.alloc((512 - (body.length % 512)) % 512)]);
}

function paxText(fields) {
  const lines = Object.entries(fields).map(([key, value]) => {
    const rest = Buffer.byteLength(` ${key}=${value}\n`);
    return `${rest + String(rest + String(rest).length).length} ${key}=${value}\n`;
  });
  return lines.join('');
}

export const tarOf = (entries) => Buffer.concat([...entries.map(tarEntry), Buffer.alloc(1024)]);

const numbers = [
  '\xff'.repeat(12),
  `\x80${'\xff'.repeat(11)}`,
  `\x80${'\0'.repeat(5)}\x01`,
  '-1000\0',
  '777777777777',
  'x\0',
  '\0',
];

/** The entries' bytes, without the archive's end. Paths that lead out lead to `outside`, a sibling of the reader's folder. */
export function mutateTar(random, original, outside) {
  const entries = original.map((entry) => ({ ...entry }));
  const name = () => {
    const { path } = random.pick(entries);
    return random.pick([
      ...[path, path, `./${path}`, `${path}/`, `${path}/new`, `${path}/kept`, `${path}/${'n'.repeat(300)}`],
      ...['', '.', '123', 'é', 'a\nb', 'a\0b', '../outside/new', '../outside/kept', 'system/../../outside/new'],
      ...['system/new', 'system/new/kept', 'system/new/new', outside, `${outside}/new`, `${outside}/kept`],
      'd/'.repeat(3000),
    ]);
  };
  const type = () => random.pick([...'0011225534677xgLKSDZ\0']);
  random.some(4, () => {
    const at = random.below(entries.length);
    const entry = entries[at];
    random.pick([
      () => Object.assign(entry, { path: name() }),
      () => Object.assign(entry, { type: type(), linkTo: name() }),
      () => Object.assign(entry, { size: random.pick([0, 1, 511, 513, 2 ** 20, 2 ** 32]) }),
      () => Object.assign(entry, { mode: random.pick([0, 0o4755, 0o7777]) }),
      () => Object.assign(entry, { fields: [[random.pick([100, 108, 124, 124, 136]), random.pick(numbers)]] }),
      () => Object.assign(entry, { pax: { [random.pick(['path', 'linkpath'])]: name() } }),
      () => {
        const key = random.pick(['size', 'mode', 'mtime', 'uid', 'type']);
        entry.pax = { [key]: random.pick(['-512', '0', '1.5', 'x', '1e30', '9007199254740991', 'SymbolicLink']) };
      },
      () =>
        entries.splice(at + 1, 0, { path: name(), type: type(), linkTo: name(), content: random.pick(['', name()]) }),
      () => {
        const [link, linkTo] = ['system/new', random.pick([outside, `${outside}/kept`, '../../outside'])];
        const through = { path: random.pick([link, `${link}/new`, `${link}/kept`]), content: 'changed' };
        entries.push({ path: link, type: random.pick('12'), linkTo }, through);
      },
      () => entries.splice(random.below(entries.length), 0, { ...entry }),
      () => entries.length > 1 && entries.splice(at, 1),
    ])();
  });
  const bytes = Buffer.concat(entries.map(tarEntry));
  return random.oneIn(8) ? mutateBytes(random, bytes) : bytes;
}
