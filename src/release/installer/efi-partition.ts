const sector = 512;
const cluster = 8 * sector;
/** As many as any FAT12 table needs. */
const tableSectors = 12;
const rootOffset = (1 + 2 * tableSectors) * sector;
const rootEntries = 512;
const dataOffset = rootOffset + rootEntries * 32;
const [efiFolder, bootFolder, firstFile] = [2, 3, 4];

/** A FAT12 file system with each program as `EFI/BOOT/<NAME>.EFI`. Together they may have 15 MB. */
export function efiPartition(programs: Record<string, Buffer>): Buffer {
  const clustersOf = (content: Buffer): number => Math.ceil(content.length / cluster);
  const clusters = Object.values(programs).reduce((sum, content) => sum + clustersOf(content), 2);
  const image = Buffer.alloc(dataOffset + clusters * cluster);
  writeBootSector(image);
  const offsetOf = (number: number): number => dataOffset + (number - 2) * cluster;
  const table = image.subarray(sector, (1 + tableSectors) * sector);
  const link = (from: number, to: number): void => {
    const at = Math.floor(from * 1.5);
    table.writeUInt16LE(table.readUInt16LE(at) | (from % 2 ? to << 4 : to), at);
  };
  link(0, 0xff8);
  for (const single of [1, efiFolder, bootFolder]) link(single, 0xfff);

  let next = firstFile;
  const files = Object.entries(programs).map(([name, content]) => {
    const first = next;
    content.copy(image, offsetOf(first));
    next += clustersOf(content);
    for (let number = first; number < next; number++) link(number, number + 1 < next ? number + 1 : 0xfff);
    return entry(`${name.padEnd(8)}EFI`, first, content.length);
  });
  entry('EFI', efiFolder).copy(image, rootOffset);
  Buffer.concat([entry('.', efiFolder), entry('..', 0), entry('BOOT', bootFolder)]).copy(image, offsetOf(efiFolder));
  Buffer.concat([entry('.', bootFolder), entry('..', efiFolder), ...files]).copy(image, offsetOf(bootFolder));
  table.copy(image, (1 + tableSectors) * sector);
  return image;
}

function writeBootSector(image: Buffer): void {
  image.write('\xeb\x3c\x90SLIPWAY ', 'latin1');
  image.writeUInt16LE(sector, 11);
  image.writeUInt8(cluster / sector, 13);
  image.writeUInt16LE(1, 14); // reserved sectors
  image.writeUInt8(2, 16); // tables
  image.writeUInt16LE(rootEntries, 17);
  image.writeUInt16LE(image.length / sector, 19);
  image.writeUInt8(0xf8, 21); // a fixed disk
  image.writeUInt16LE(tableSectors, 22);
  image.writeUInt16LE(32, 24); // sectors in a track
  image.writeUInt16LE(2, 26); // heads
  image.write('\x80\0\x29SLIPNO NAME    FAT12   ', 36, 'latin1');
  image.writeUInt16BE(0x55aa, 510);
}

/** Without a size, it is a folder's. */
function entry(name: string, firstCluster: number, size?: number): Buffer {
  const record = Buffer.alloc(32);
  record.write(name.padEnd(11), 'latin1');
  record.writeUInt8(size === undefined ? 0x10 : 0x20, 11);
  record.writeUInt16LE(0x21, 24); // 1 January 1980
  record.writeUInt16LE(firstCluster, 26);
  record.writeUInt32LE(size ?? 0, 28);
  return record;
}
