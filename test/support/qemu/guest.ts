import { copyFileSync } from 'node:fs';
import { join } from 'node:path';

const inOption = (text) => text.replaceAll(',', ',,');

function firmwareOptions(bootMode, share, folder) {
  if (bootMode === 'legacy') return [];
  const [code, variables] = bootMode === 'UEFI' ? ['4M', '4M'] : ['4M.secboot', '4M.ms'];
  const own = join(folder, 'variables.fd');
  copyFileSync(join(share, `OVMF/OVMF_VARS_${variables}.fd`), own);
  return [
    ['-drive', `if=pflash,format=raw,readonly=on,file=${inOption(join(share, `OVMF/OVMF_CODE_${code}.fd`))}`],
    ['-drive', `if=pflash,format=raw,file=${inOption(own)}`],
    ['-global', `driver=cfi.pflash01,property=secure,value=${bootMode === 'UEFI' ? 'off' : 'on'}`],
  ];
}

/**
 * An emulated server on the link, whose console is its standard output. Each of `disks` has a `file` and qemu's
 * `device`. It prefers `iso`, or without one the network, to its first disk, on every boot.
 */
export function startGuest(link, tools, { folder, bootMode, mac, disks, iso }) {
  const share = join(tools, 'usr/share');
  // UEFI has a PXE client of its own, which qemu's iPXE would displace.
  const rom = bootMode === 'legacy' ? '' : ',romfile=';
  const drive = (id, file, device) => [
    ['-drive', `if=none,id=${id},format=raw,cache=unsafe,file=${inOption(file)}`],
    ['-device', `${device},drive=${id}`],
  ];
  const options = [
    ['-nodefaults', '-nographic', '-serial', 'stdio', '-L', join(share, 'qemu'), '-L', join(share, 'seabios')],
    ['-machine', 'q35,smm=on', '-accel', 'tcg', '-cpu', 'Nehalem', '-m', '1536', '-device', 'virtio-rng-pci'],
    // Its clock follows its instructions, so a busy machine trips none of its time limits.
    ['-icount', 'shift=1'],
    ...firmwareOptions(bootMode, share, folder),
    ['-netdev', 'tap,id=net,ifname=tap0,script=no,downscript=no'],
    ['-device', `virtio-net-pci,netdev=net,mac=${mac}${rom}${iso ? '' : ',bootindex=0'}`],
    ['-device', 'virtio-scsi-pci'],
    ...disks.flatMap(({ file, device }, index) => drive(`disk${index}`, file, device + (index ? '' : ',bootindex=1'))),
    ...(iso ? drive('disc', iso, 'ide-cd,bus=ide.5,bootindex=0') : []),
  ];
  return link.startAtSwitch([join(tools, 'bin/qemu-system-x86_64'), ...options.flat()]);
}
