#!/bin/sh
# Makes a disk image of a lab's Debian tree, laid out as Debian's own cloud images are. BIOS and UEFI both boot it.
# Nothing is mounted, and none of the system's services runs. Usage: make-image.sh TREE OUTPUT
set -eu
umask 022
output=$2
cd "$1"
inside() { env -i PATH=/usr/sbin:/usr/bin "$(command -v chroot)" . "$@"; }

# Unlike a lab's machine, this one has its network and its keys from cloud-init. Other data sources would probe addresses.
printf 'datasource_list: [NoCloud]\nlocale: false\n' >etc/cloud/cloud.cfg.d/99-lab.cfg
: >etc/machine-id
echo 'LABEL=root / ext4 defaults 0 0' >etc/fstab
inside sh -ec 'pwconv; grpconv; systemd-sysusers; systemctl --quiet enable ssh.service systemd-networkd.service'
# Under emulation these take minutes.
inside systemctl --quiet mask ldconfig.service systemd-hwdb-update.service systemd-journal-catalog-update.service
chmod u+s usr/bin/sudo
ln -s nc.openbsd usr/bin/nc

version=$(ls usr/lib/modules)
inside depmod "$version"
mkdir -p ../initrd/dev ../initrd/root
cp usr/bin/busybox ../initrd/
inside modprobe -S "$version" --show-depends -a virtio_pci virtio_scsi sd_mod nvme crc32c ext4 |
  awk '$1 == "insmod" && !seen[$2]++ { print $2 }' | while read -r module; do
  inside busybox xzcat "$module" >"../initrd/$(basename "$module" .xz)"
  basename "$module" .xz
done >../initrd/modules
cat >../initrd/init <<'INIT'
#!/busybox sh
/busybox mount -t devtmpfs dev /dev
while read -r module; do /busybox insmod "/$module"; done </modules
until /busybox mount -t ext4 /dev/sda1 /root || /busybox mount -t ext4 /dev/nvme0n1p1 /root; do /busybox sleep 1; done
exec /busybox switch_root /root /sbin/init
INIT
chmod +x ../initrd/init
busybox=$PWD/usr/bin/busybox
(cd ../initrd && find . | "$busybox" cpio -o -H newc) >boot/initrd

cat >boot/grub.cfg <<GRUB
search --label --set root root
linux /boot/vmlinuz-$version console=ttyS0 quiet systemd.show_status=1 systemd.default_timeout_start_sec=600
initrd /boot/initrd
boot
GRUB
inside grub-mkimage -O i386-pc -p '(hd0,gpt1)/boot' -o /core.img biosdisk part_gpt ext2 normal search linux
inside sh -ec 'mformat -C -T 16384 -h 2 -s 32 -i /efi.img ::
  mmd -i /efi.img ::EFI ::EFI/BOOT ::EFI/debian
  mcopy -i /efi.img /usr/lib/shim/shimx64.efi.signed ::EFI/BOOT/BOOTX64.EFI
  mcopy -i /efi.img /usr/lib/grub/x86_64-efi-signed/grubx64.efi.signed ::EFI/BOOT/GRUBX64.EFI
  mcopy -i /efi.img /boot/grub.cfg ::EFI/debian/'
truncate -s 700M disk.raw
inside sfdisk --quiet --no-reread --no-tell-kernel /disk.raw <<TABLE
label: gpt
/disk.raw14: start=2048, size=2048, type=21686148-6449-6E6F-744E-656564454649
/disk.raw15: start=4096, size=16384, type=U
/disk.raw1: start=20480, size=680MiB, type=L
TABLE
mv disk.raw core.img efi.img ..

put() { dd of=../disk.raw bs=1 seek="$1" conv=notrunc status=none; }
head -c 440 usr/lib/grub/i386-pc/boot.img | put 0
put $((2048 * 512)) <../core.img
# GRUB's first two sectors each name the next: 2048 and 2049.
printf '\000\010' | put 92
printf '\001\010' | put $((2048 * 512 + 500))
dd if=../efi.img of=../disk.raw bs=1M seek=2 conv=notrunc status=none
mke2fs -q -t ext4 -L root -d . -E offset=$((20480 * 512)) ../disk.raw 680M

qemu-img convert -O qcow2 -c -o compression_type=zstd ../disk.raw "$output/os.qcow2"
zstd -q -1 -o "$output/os.raw.zst" ../disk.raw
