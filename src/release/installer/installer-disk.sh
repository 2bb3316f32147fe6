#!/bin/sh
# Tells slipway of the disks, and writes the image and the boot document to the one that it names.
# It succeeds if the host should now boot from its disk. No answer of the server's is ever run.
# Usage: installer-disk.sh URL ADDRESS
# shellcheck shell=busybox
set -u -o pipefail
url=$1 address=$2

# Puts the answer in /tmp/answer. It waits five minutes for a server that is silent, but not for one that refuses.
post() {
  limit=$(($(date +%s) + 300))
  until wget -q -T 120 -O /tmp/answer --post-data "$2" "$url/$1" 2>/tmp/refusal; do
    if grep -q 'HTTP/1' /tmp/refusal || [ "$(date +%s)" -gt "$limit" ]; then return 1; fi
    echo "waiting for slipway: $(cat /tmp/refusal)"
    sleep 5
  done
}
value() { sed -n "s/^$1=//p" "$2" | head -n 1; }

fail() {
  reason=$1
  [ ! -s /tmp/errors ] || reason="$reason ($(tail -n 3 /tmp/errors | tr '\n' ' ' | sed 's/ *$//'))"
  echo "failed: $reason"
  post report "stage=failed
reason=$reason"
  exit 1
}

describe_disks() {
  for block in /sys/block/*; do
    [ -e "$block/device" ] && [ "$(cat "$block/hidden")" = 0 ] || continue
    name=${block##*/}
    udevadm info -q property -n "/dev/$name" >/tmp/disk
    serial=$(value ID_SERIAL_SHORT /tmp/disk)
    model=$(value ID_MODEL_ENC /tmp/disk | sed 's/\\x20/ /g')
    cat <<DISK

name=$name
bytes=$(($(cat "$block/size") * 512))
sector=$(cat "$block/queue/logical_block_size")
rotational=$(cat "$block/queue/rotational")
removable=$(cat "$block/removable")
readonly=$(cat "$block/ro")
hctl=$(ls "$block/device/scsi_device")
vendor=$(head -n 1 "$block/device/vendor")
model=${model:-$(value ID_MODEL /tmp/disk)}
serial=${serial:-$(value ID_SERIAL /tmp/disk)}
otherSerial=$(value ID_SCSI_SERIAL /tmp/disk)
wwn=$(value ID_WWN /tmp/disk)
wwnWithExtension=$(value ID_WWN_WITH_EXTENSION /tmp/disk)
wwnVendorExtension=$(value ID_WWN_VENDOR_EXTENSION /tmp/disk)
links=$(value DEVLINKS /tmp/disk)
labels=$(for part in "$block" "$block/$name"*; do udevadm info -q property -p "$part"; done | sed -n 's/^ID_FS_LABEL=//p' | tr '\n' ' ')
DISK
  done 2>/dev/null
}

unpack() { if [ "$compression" = none ]; then cat; else zstd -dc; fi; }

# Unpacks the image into a file or a disk, and checks what came.
download() {
  rm -f /tmp/copy
  mkfifo /tmp/copy
  sha256sum </tmp/copy >/tmp/sum &
  wget -q -T 120 -O - "$url/image" | tee /tmp/copy | unpack | dd of="$1" bs=4M iflag=fullblock conv=notrunc,fsync status=none
  status=$?
  wait
  [ $status = 0 ] || return 1
  found=$(cut -c 1-64 /tmp/sum)
  [ "$found" = "$sha256" ] || ! echo "its SHA-256 is $found, not $sha256" >&2
}

zero() { dd if=/dev/zero of="$disk" bs=1M seek="$1" count="$2" conv=notrunc,fsync status=none; }

# What is half written must not boot.
abandon() {
  zero 0 1
  fail "$1, so that disk is now blank"
}

# The partition lies at the end of the disk, so the image's last one can grow up to it.
add_seed() {
  size=$(($(stat -c %s /tmp/seed) / 1048576 + 1)) end=$mebibytes
  # That is as far as an MBR reaches.
  if sfdisk --dump "$disk" 2>/dev/null | grep -x 'label: dos' >/dev/null && [ "$end" -gt 2097152 ]; then end=2097152; fi
  start=$((end - 1 - size))
  echo "$((start * 2048)),$((size * 2048)),L" | sfdisk --quiet --append --no-reread --no-tell-kernel --wipe never "$disk" &&
    dd if=/tmp/seed of="$disk" bs=1M seek="$start" conv=notrunc,fsync status=none
}

# Not every firmware looks at a disk that it has no entry for.
add_boot_entry() {
  partition=$(sfdisk --dump "$disk" | sed -n 's/^[^ ]*[^0-9]\([0-9]*\) : .*type=\(C12A7328-\|ef\).*/\1/p' | head -n 1)
  [ -n "$partition" ] || abandon "this host starts by UEFI, but the image has no EFI system partition"
  efibootmgr -q --delete-bootnum --label slipway 2>/dev/null
  efibootmgr -q --create --disk "$disk" --part "$partition" --label slipway --loader '\EFI\BOOT\BOOTX64.EFI' ||
    echo "the firmware took no boot entry"
}

if ! post start "address=$address
$(describe_disks)"; then
  echo "slipway has nothing for this host, so its disks are left alone"
  exit 0
fi
if [ "$(value action /tmp/answer)" != install ]; then
  echo "nothing was erased: $(value reason /tmp/answer)"
  exit 1
fi
name=$(value disk /tmp/answer) sha256=$(value sha256 /tmp/answer) compression=$(value compression /tmp/answer)
disk=/dev/$name
exec 2>/tmp/errors
sectors=$(cat "/sys/block/$name/size") || fail "it has no disk $name; nothing was erased"
mebibytes=$((sectors / 2048))

wget -q -T 120 -O /tmp/seed "$url/seed.iso" || fail "it could not fetch its boot document; nothing was erased"
[ "$(sha256sum </tmp/seed | cut -c 1-64)" = "$(value seed /tmp/answer)" ] ||
  fail "its boot document arrived damaged; nothing was erased"

{ wget -q -T 120 -O - "$url/image" | unpack | head -c 512 | xxd -p | tr -d '\n' >/tmp/head; } 2>/dev/null
case $(cat /tmp/head) in
514649fb*)
  # qcow2 cannot be read as a stream.
  echo "fetching the image"
  download /tmp/image || fail "it could not fetch the image into its memory; nothing was erased"
  needed=$((0x$(cut -c 49-64 /tmp/head) / 1048576))
  [ $((needed + 4)) -le "$mebibytes" ] || fail "the image needs $needed MiB, and $disk has $mebibytes; nothing was erased"
  write() { qemu-img convert -n -f qcow2 -O raw /tmp/image "$disk"; }
  ;;
*55aa) write() { download "$disk"; } ;;
'') fail "it could not fetch or unpack the image; nothing was erased" ;;
*) fail "the image is neither qcow2 nor a raw disk with a partition table; nothing was erased" ;;
esac

echo "writing the image to $disk"
# An old partition table and RAID's marks lie at the end.
{ zero $((mebibytes - 4)) 4 && write; } || abandon "it could not write the image to $disk"
post report stage=seeding
add_seed || abandon "it could not add its boot document to $disk"
[ ! -d /sys/firmware/efi ] || add_boot_entry
sync
echo "installed on $disk"
post report stage=installed || echo "slipway did not hear of it"
