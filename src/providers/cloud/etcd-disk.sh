#!/bin/sh
# Mounts a disk for etcd's data, now and at every boot, or prints "missing". Safe to run again.
# Usage: etcd-disk.sh DEVICE
set -eu
data=/var/lib/etcd
if [ -d $data/member ] || mountpoint -q $data; then exit 0; fi
[ -b "$1" ] || { echo missing; exit 0; }

blkid "$1" >/dev/null || mkfs.ext4 -q "$1"
id=$(blkid -o value -s UUID "$1")
grep -q "^UUID=$id " /etc/fstab || echo "UUID=$id $data ext4 defaults 0 2" >>/etc/fstab
mkdir -p $data
mount $data
chmod 700 $data
