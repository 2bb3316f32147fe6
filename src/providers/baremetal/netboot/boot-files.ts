import { readFile } from 'node:fs/promises';
import { isIPv4 } from 'node:net';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { SlipwayError } from '../../../base/errors.ts';
import type { InstallerFile } from '../../../release/installer/installer.ts';
import { bytesOf, type Content, filePiece, type Piece } from './content.ts';
import { isoImage } from './iso.ts';
import type { BootDocument, HostOffer } from './offer.ts';

/** Of the installer's ISO, by which it is known on any kind of drive. */
export const mediumLabel = 'SLIPWAY';
export const seedLabel = 'cidata';

export type InstallerPieces = Record<Exclude<InstallerFile, 'undionly.kpxe' | 'ipxe.efi'>, Piece>;

export async function installerPieces(folder: string): Promise<InstallerPieces> {
  return {
    linux: await filePiece(join(folder, 'linux')),
    initrd: await filePiece(join(folder, 'initrd')),
    'efi.img': await filePiece(join(folder, 'efi.img')),
    'ldlinux.c32': await filePiece(join(folder, 'ldlinux.c32')),
    'isolinux.bin': await readFile(join(folder, 'isolinux.bin')),
  };
}

/** What a host's firmware loads, by name. None of it holds the boot document. */
export function bootFiles(host: HostOffer, url: string, installer: InstallerPieces): Map<string, Content> {
  const args = kernelArguments(host, url);
  const lines = (...all: string[]): Buffer => Buffer.from(`${all.join('\n')}\n`);
  const { linux, initrd } = installer;
  const isolinux = ['default slipway', 'label slipway', 'kernel /linux', 'initrd /initrd', `append ${args}`];
  const medium = {
    'isolinux/isolinux.bin': installer['isolinux.bin'],
    'isolinux/ldlinux.c32': installer['ldlinux.c32'],
    'isolinux/isolinux.cfg': lines(...isolinux),
    // Where Debian's signed GRUB looks.
    'efi/debian/grub.cfg': lines(`linux /linux ${args}`, 'initrd /initrd', 'boot'),
    'efi.img': installer['efi.img'],
    linux,
    initrd,
  };
  const ipxe = [`kernel ${url}/linux initrd=initrd ${args} || exit 1`, `initrd ${url}/initrd || exit 1`, 'boot'];
  return new Map([
    ['boot.ipxe', [lines('#!ipxe', ...ipxe)]],
    ['boot.iso', isoImage(mediumLabel, medium, { bios: 'isolinux/isolinux.bin', uefi: 'efi.img' })],
    ['linux', [linux]],
    ['initrd', [initrd]],
  ]);
}

export function seedOf({ userData, metaData, networkConfig }: BootDocument): Promise<Buffer> {
  const files = {
    'user-data': Buffer.from(userData),
    'meta-data': Buffer.from(metaData),
    ...(networkConfig !== undefined && { 'network-config': Buffer.from(networkConfig) }),
  };
  return buffer(bytesOf(isoImage(seedLabel, files)));
}

/** As Linux and dnsmasq write it. */
export function normalMac(mac: string): string {
  if (/^[0-9a-f]{2}([:-][0-9a-f]{2}){5}$/i.test(mac)) return mac.toLowerCase().replaceAll('-', ':');
  throw new SlipwayError('invalid-boot-address', `${JSON.stringify(mac)} is no MAC address.`, { kind: 'config' });
}

/** Three boot loaders' languages read these, so nothing but checked addresses and numbers gets in. */
function kernelArguments({ name, mac, address, vlan }: HostOffer, url: string): string {
  const checked = (key: string, value: string | number | undefined, isValid: (text: string) => boolean): string[] => {
    if (value === undefined) return [];
    if (isValid(String(value))) return [`slipway.${key}=${value}`];
    throw new SlipwayError(
      'invalid-boot-address',
      `The installer of ${name} cannot take ${JSON.stringify(value)} as its ${key}.`,
      {
        kind: 'config',
        hint: 'It speaks only IPv4.',
      },
    );
  };
  return [
    ...['console=ttyS0,115200', 'console=tty0', 'quiet', 'scsi_mod.scan=sync'],
    `slipway.url=${url}`,
    `slipway.mac=${normalMac(mac)}`,
    ...checked('ip', address?.cidr, (text) => isIPv4(/^(.*)\/([12]?\d|3[0-2])$/.exec(text)?.[1] ?? '')),
    ...checked('gateway', address?.gateway, isIPv4),
    ...checked('vlan', vlan, (text) => /^[1-9]\d*$/.test(text) && Number(text) < 4095),
  ].join(' ');
}
