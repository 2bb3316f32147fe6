import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { serverPackages } from '../lab/image.ts';
import { checkout, run } from '../user.ts';
import { cachedTree } from './tools.ts';

const packages = [
  ...serverPackages,
  ...['linux-image-cloud-amd64', 'udev', 'busybox-static', 'netplan.io', 'cloud-guest-utils', 'fdisk', 'e2fsprogs'],
  ...['grub-pc-bin', 'grub-efi-amd64-signed', 'shim-signed', 'mtools'],
];

/** Gives a folder with `os.qcow2` and `os.raw.zst`, a small Debian that stands in for a stock cloud image. */
export function guestImages(tools) {
  const [finish, make] = ['lab/finish-server.sh', 'qemu/make-image.sh'].map((path) =>
    join(checkout, 'test/support', path),
  );
  const recipe = [finish, make].map((script) => readFileSync(script, 'utf8'));
  return cachedTree('qemu-image', packages, recipe, async (tree, output) => {
    await run(['sh', finish, tree]);
    await run(['sh', make, tree, output], { env: { PATH: `${join(tools, 'bin')}:/usr/sbin:/usr/bin` } });
  });
}
