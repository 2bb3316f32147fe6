#!/bin/sh
# Makes the installer's kernel, initramfs and boot loaders, a dnsmasq and an ipmitool, from a tree of unpacked Debian
# packages. It needs no rights.
# Usage: build-installer.sh TREE WORK OUTPUT
set -eu
umask 022
scripts=$(cd "$(dirname "$0")" && pwd)
work=$2 output=$3
mkdir -p "$work/usr/bin" "$work/usr/sbin" "$work/usr/lib64" "$work/etc" "$work/dev" "$work/proc" "$work/sys" \
  "$work/run" "$work/tmp"
for folder in bin sbin lib lib64; do ln -s "usr/$folder" "$work/$folder"; done
cd "$1"
ln -s usr/lib lib

libraries=usr/lib/x86_64-linux-gnu
loader=$libraries/ld-linux-x86-64.so.2
from_tree() { "$loader" --library-path "$libraries:$libraries/systemd" "$@"; }
take() { cp -L --parents -t "$work" "$@"; }
libraries_of() { from_tree --list "$1" | sed -n 's/.* => \(usr[^ ]*\) .*/\1/p'; }

# udev opens the last two libraries only as it runs.
for program in usr/bin/udevadm usr/bin/kmod usr/bin/eject usr/bin/efibootmgr usr/bin/qemu-img usr/bin/zstd \
  usr/sbin/sfdisk usr/lib/udev/ata_id usr/lib/udev/scsi_id $libraries/libkmod.so.2 $libraries/liblzma.so.5; do
  take "$program"
  libraries_of "$program" | xargs cp -L --parents -t "$work"
done
take "$loader" usr/bin/busybox usr/lib/udev/rules.d/60-persistent-storage.rules usr/lib/udev/rules.d/80-drivers.rules
ln -s "/$loader" "$work/usr/lib64/"
ln -s ../bin/kmod "$work/usr/sbin/modprobe"
ln -s udevadm "$work/usr/bin/systemd-udevd"
# This shell prefers its own applets to PATH, so they need no links.
ln -s busybox "$work/usr/bin/sh"

version=$(ls usr/lib/modules)
modules=usr/lib/modules/$version
ln -sf kmod usr/bin/depmod
ln -sf kmod usr/bin/modprobe
from_tree usr/bin/depmod -b . "$version"
for folder in ata hv message net/ethernet net/hyperv net/phy net/vmxnet3 nvme/host pci/controller scsi usb/host \
  usb/storage virtio; do
  find "$modules/kernel/drivers/$folder" -name '*.ko*' -printf '%f\n'
done | sed 's/\.ko.*//' >"$work/tmp/list"
# shellcheck disable=SC2046
from_tree usr/bin/modprobe -d . -S "$version" -C /dev/null --show-depends -a $(cat "$work/tmp/list") \
  virtio_blk virtio_net 8021q efivarfs >"$work/tmp/needed"
sed -n 's#^insmod .*/\(lib/modules/[^ ]*\).*#usr/\1#p' "$work/tmp/needed" | sort -u | xargs cp --parents -t "$work"
take "$modules/modules.order" "$modules/modules.builtin" "$modules/modules.builtin.modinfo"
from_tree usr/bin/depmod -b "$work" "$version"
rm "$work"/tmp/*

install -m 755 "$scripts/installer-init.sh" "$work/init"
install -m 755 "$scripts/installer-disk.sh" "$scripts/installer-lease.sh" "$work/usr/bin/"
busybox=$PWD/usr/bin/busybox
(cd "$work" && find . | sort | "$busybox" cpio -o -H newc -R 0:0 >"$work.cpio")
from_tree usr/bin/zstd -q -9 -o "$output/initrd" "$work.cpio"

cp "boot/vmlinuz-$version" "$output/linux"
cp usr/lib/ipxe/undionly.kpxe usr/lib/ISOLINUX/isolinux.bin usr/lib/syslinux/modules/bios/ldlinux.c32 "$output/"
# This build drives the card through the firmware, which has just shown that it can.
cp usr/lib/ipxe/snponly.efi "$output/ipxe.efi"

for program in usr/sbin/dnsmasq usr/bin/ipmitool; do
  folder=$output/${program##*/}
  mkdir "$folder"
  libraries_of "$program" | xargs cp -L -t "$folder" "$program"
  cp -L "$loader" "$folder/"
done
