// How a host gets a kernel. Each way fetches what real firmware would, runs none of it, and gives the kernel's arguments.
import { isoFiles } from '../../qemu/iso-files.ts';
import { download } from '../web.ts';
import { configure, pxeIdentity } from './dhcp.ts';
import { readByTftp } from './tftp.ts';

export async function withCard(network, host, work) {
  const card = await network.plug(host);
  try {
    return await work(card);
  } finally {
    await card.unplug();
  }
}

async function pxe(host, { network, settings, signal }) {
  if (!network.isSite) throw new Error('loopback has no DHCP');
  return withCard(network, host, async (card) => {
    const askAs = (isIpxe) =>
      configure(card, { mac: host.mac, identity: pxeIdentity(host, isIpxe), patienceMs: settings.dhcpMs, signal });
    const { server, file } = await askAs(false);
    if (file.endsWith('.efi') !== (host.bootMode === 'UEFI')) throw new Error(`${file} is not for ${host.bootMode}`);
    if ((await readByTftp(card, server, file)).length === 0) throw new Error(`${file} is empty`);
    host.note(`loads ${file}`);

    const script = String(await download(card, (await askAs(true)).file, { signal }));
    const wordsOf = (command) => script.match(new RegExp(`^${command} (.*?)( \\|\\| .*)?$`, 'm'))?.[1].split(' ');
    const [kernel, initrd] = ['kernel', 'initrd'].map(wordsOf);
    if (!script.startsWith('#!ipxe\n') || !kernel || !initrd || !/^boot\b/m.test(script)) {
      throw new Error('the iPXE script boots nothing');
    }
    for (const [url] of [kernel, initrd]) await download(card, url, { signal });
    return kernel.slice(1);
  });
}

async function cd(host, { network, signal }) {
  if (!host.media) throw new Error('the drive is empty');
  const files = isoFiles(await download(network, host.media, { signal }));
  const [path, line] =
    host.bootMode === 'UEFI'
      ? ['efi/debian/grub.cfg', /^\s*linux (.*)/m]
      : ['isolinux/isolinux.cfg', /^\s*append (.*)/m];
  const words = String(files.get(path)).match(line)?.[1].split(' ');
  if (!words) throw new Error(`the disc has no kernel in ${path}`);
  return words;
}

export const loaders = { pxe, cd };
