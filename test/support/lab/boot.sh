#!/bin/sh
# Starts a lab machine in the sandbox. The provider's machine.sh knows only the sandbox's own image and one bridge.
# Usage: boot.sh NAME IMAGE DISK ROOT_ID ID_COUNT BRIDGE LINK MAC [SOURCE ro|rw]...
set -eu
umask 022
name=$1 image=$2 disk=$3 root_id=$4 id_count=$5 bridge=$6 link=$7 mac=$8
shift 8
cd "/run/machines/$name"
chmod 755 . ..
shifted=
[ "$root_id" = 0 ] || shifted=,X-mount.idmap=b:0:$root_id:$id_count

if [ ! -e "$disk" ]; then
  mkdir -p "$disk/work"
  cp -a "$image/var" "$disk"
  cp -r files/. "$disk"
  chown -hR "$root_id:$root_id" "$disk/upper" "$disk/var"
fi
mkdir -p disk lower rootfs shares
mount --bind "$disk" disk
mount --bind -o "ro$shifted" "$image" lower
if [ -n "$shifted" ]; then nested=; else nested=,userxattr; fi
mount -t overlay overlay -o "lowerdir=lower,upperdir=disk/upper,workdir=disk/work$nested" rootfs

number=0
while [ $# -gt 0 ]; do
  if [ -d "$1" ]; then mkdir -p "shares/$number"; else touch "shares/$number"; fi
  mount --rbind -o "$2=recursive$shifted" "$1" "shares/$number"
  number=$((number + 1))
  shift 2
done

runc create --no-new-keyring --pid-file pid "$name" </dev/null >console 2>&1 || { cat console >&2; exit 1; }
pid=$(cat pid)
ip link delete "$link" 2>/dev/null || true
ip link add "$link" up master "$bridge" type veth peer name eth0 address "$mac" netns "$pid"
nsenter --target "$pid" --net ip -batch links
runc start "$name"
until [ -S "/proc/$pid/root/run/systemd/private" ]; do
  grep -q '^State:.[^Z]' "/proc/$pid/status" 2>/dev/null || { echo "$name ended: $(cat console)" >&2; exit 1; }
  sleep 0.05
done
