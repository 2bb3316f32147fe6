import { createHash } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { installerFiles } from '../../../src/release/installer/installer.ts';

/** An installer and an OS image that can be served, but not booted. */
export function standInInstaller(folder: string) {
  const installer = join(folder, 'installer');
  mkdirSync(installer, { recursive: true });
  for (const name of installerFiles) writeFileSync(join(installer, name), `a stand-in for ${name}\n`.repeat(200));
  writeFileSync(join(installer, 'installer.json'), '{ "format": 1 }');
  const image = Buffer.alloc(64 << 10, 'a stand-in for an OS image\n');
  image.writeUInt16BE(0x55aa, 510);
  const url = join(folder, 'os.raw');
  writeFileSync(url, image);
  return {
    env: { SLIPWAY_INSTALLER: installer },
    osImage: { url, sha256: createHash('sha256').update(image).digest('hex') },
  };
}
