import { posix } from 'node:path';
import type { Content, Piece } from './content.ts';

const block = 2048;
const [descriptorBlock, catalogueBlock, pathTableBlock, firstFolderBlock] = [16, 19, 20, 22];

/** The paths of the files that El Torito starts: isolinux, which must be at hand, and a FAT image. */
export interface BootImages {
  bios: string;
  uefi: string;
}

interface Extent {
  path: string;
  first: number;
  length: number;
  isFolder: boolean;
}

/** An ISO 9660 image of a few files, whose folders lie no more than two deep. Linux shows the names in lower case. */
export function isoImage(label: string, files: Record<string, Piece>, boot?: BootImages): Content {
  const folders = foldersOf(Object.keys(files)).map(
    (path, index): Extent => ({ path, first: firstFolderBlock + index, length: block, isFolder: true }),
  );
  let next = firstFolderBlock + folders.length;
  const head = Buffer.alloc(next * block);
  const extents = [...folders];
  const pieces = Object.entries(files).flatMap(([path, piece]) => {
    const first = next;
    extents.push({ path, first, length: piece.length, isFolder: false });
    next += Math.ceil(piece.length / block);
    const content = path === boot?.bios && Buffer.isBuffer(piece) ? withBootInfo(piece, first) : piece;
    return [content, Buffer.alloc((next - first) * block - piece.length)];
  });
  const at = (path: string): Extent => {
    const extent = extents.find((one) => one.path === path);
    if (!extent) throw new Error(`The image has no ${path}.`);
    return extent;
  };

  for (const folder of folders) {
    const children = extents.filter(({ path }) => path !== '.' && posix.dirname(path) === folder.path);
    const records = children.sort((a, b) => (nameOf(a) < nameOf(b) ? -1 : 1)).map((one) => record(nameOf(one), one));
    const own = [record('\0', folder), record('\x01', at(posix.dirname(folder.path)))];
    Buffer.concat([...own, ...records]).copy(head, folder.first * block);
  }
  const [little, big] = [pathTable(folders, 'LE'), pathTable(folders, 'BE')];
  little.copy(head, pathTableBlock * block);
  big.copy(head, (pathTableBlock + 1) * block);
  const descriptors = [primary(label, next, little.length, at('.')), ...(boot ? [bootRecord()] : []), descriptor(255)];
  Buffer.concat(descriptors).copy(head, descriptorBlock * block);
  if (boot) catalogue(at(boot.bios), at(boot.uefi)).copy(head, catalogueBlock * block);
  return [head, ...pieces];
}

/** In the order of a path table. */
function foldersOf(paths: string[]): string[] {
  const parents = (path: string): string[] => (path === '.' ? [] : [...parents(posix.dirname(path)), path]);
  const folders = [...new Set(paths.flatMap((path) => parents(posix.dirname(path))))].sort();
  return ['.', ...folders.sort((a, b) => a.split('/').length - b.split('/').length)];
}

function nameOf({ path, isFolder }: Extent): string {
  const name = posix.basename(path).toUpperCase();
  return isFolder ? name : `${name}${name.includes('.') ? '' : '.'};1`;
}

function writeBothWays(target: Buffer, value: number, offset: number, bytes: 2 | 4): void {
  target.writeUIntLE(value, offset, bytes);
  target.writeUIntBE(value, offset + bytes, bytes);
}

function record(name: string, { first, length, isFolder }: Extent): Buffer {
  const bytes = Buffer.alloc(33 + (name.length | 1));
  bytes.writeUInt8(bytes.length, 0);
  writeBothWays(bytes, first, 2, 4);
  writeBothWays(bytes, length, 10, 4);
  bytes.set([100, 1, 1], 18); // 1 January 2000
  bytes.writeUInt8(isFolder ? 2 : 0, 25);
  writeBothWays(bytes, 1, 28, 2);
  bytes.writeUInt8(name.length, 32);
  bytes.write(name, 33, 'latin1');
  return bytes;
}

function pathTable(folders: Extent[], order: 'LE' | 'BE'): Buffer {
  const rows = folders.map((folder) => {
    const name = folder.path === '.' ? '\0' : nameOf(folder);
    const row = Buffer.alloc(8 + name.length + (name.length % 2));
    row.writeUInt8(name.length, 0);
    row[`writeUInt32${order}`](folder.first, 2);
    row[`writeUInt16${order}`](1 + folders.findIndex(({ path }) => path === posix.dirname(folder.path)), 6);
    row.write(name, 8, 'latin1');
    return row;
  });
  return Buffer.concat(rows);
}

function descriptor(type: number): Buffer {
  const bytes = Buffer.alloc(block);
  bytes.writeUInt8(type, 0);
  bytes.write('CD001\x01', 1, 'latin1');
  return bytes;
}

function primary(label: string, blocks: number, pathTableLength: number, root: Extent): Buffer {
  const bytes = descriptor(1).fill(' ', 8, 72).fill(' ', 190, 813);
  bytes.write(label, 40, 'latin1');
  writeBothWays(bytes, blocks, 80, 4);
  writeBothWays(bytes, 1, 120, 2); // volumes in the set
  writeBothWays(bytes, 1, 124, 2); // this one's number
  writeBothWays(bytes, block, 128, 2);
  writeBothWays(bytes, pathTableLength, 132, 4);
  bytes.writeUInt32LE(pathTableBlock, 140);
  bytes.writeUInt32BE(pathTableBlock + 1, 148);
  record('\0', root).copy(bytes, 156);
  bytes.write(`${`${'0'.repeat(16)}\0`.repeat(4)}\x01`, 813, 'latin1'); // no dates, and the version
  return bytes;
}

function bootRecord(): Buffer {
  const bytes = descriptor(0);
  bytes.write('EL TORITO SPECIFICATION', 7, 'latin1');
  bytes.writeUInt32LE(catalogueBlock, 71);
  return bytes;
}

function catalogue(bios: Extent, uefi: Extent): Buffer {
  const bytes = Buffer.alloc(128);
  bytes.writeUInt8(1, 0);
  bytes.writeUInt16BE(0x55aa, 30);
  bytes.writeUInt16LE(0x10000 - 0xaa55 - 1, 28); // so that the first entry's words add up to 0
  const bootable = (offset: number, sectors: number, { first }: Extent): void => {
    bytes.writeUInt8(0x88, offset);
    bytes.writeUInt16LE(sectors, offset + 6);
    bytes.writeUInt32LE(first, offset + 8);
  };
  bootable(32, 4, bios);
  bytes.set([0x91, 0xef, 1], 64); // the last section: UEFI's, with one entry
  bootable(96, Math.ceil(uefi.length / 512), uefi);
  return bytes;
}

/** The BIOS loads only the start of isolinux, which finds and checks its rest by this table. */
function withBootInfo(isolinux: Buffer, first: number): Buffer {
  const padded = Buffer.concat([isolinux, Buffer.alloc(64)]);
  let sum = 0;
  for (let offset = 64; offset < isolinux.length; offset += 4) sum = (sum + padded.readUInt32LE(offset)) >>> 0;
  for (const [index, value] of [descriptorBlock, first, isolinux.length, sum].entries()) {
    padded.writeUInt32LE(value, 8 + 4 * index);
  }
  return padded.subarray(0, isolinux.length);
}
