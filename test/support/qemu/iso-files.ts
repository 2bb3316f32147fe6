/** Every file of an ISO 9660 image, by its path in lower case, such as `user-data` or `efi/debian/grub.cfg`. */
export function isoFiles(image: Buffer) {
  const files = new Map<string, Buffer>();
  const contentOf = (record: Buffer) =>
    image.subarray(record.readUInt32LE(2) * 2048).subarray(0, record.readUInt32LE(10));
  const walk = (folder: Buffer, prefix: string) => {
    for (let at = 0; folder[at]; at += folder.readUInt8(at)) {
      const record = folder.subarray(at);
      const name = record.toString('latin1', 33, 33 + record.readUInt8(32));
      if (name < ' ') continue;
      const path = prefix + name.toLowerCase().replace(/\.?;1$/, '');
      if (record.readUInt8(25) & 2) walk(contentOf(record), `${path}/`);
      else files.set(path, contentOf(record));
    }
  };
  if (image.toString('latin1', 16 * 2048 + 1, 16 * 2048 + 6) !== 'CD001') throw new Error('This is no ISO 9660 image.');
  walk(contentOf(image.subarray(16 * 2048 + 156)), '');
  return files;
}
