#!/bin/sh
# The first process of a cluster's sandbox. It moves into the node image, so that every tool is the image's,
# and keeps the host's files under /host. Its mounts and network end when it does.
# Usage: sandbox.sh IMAGE
set -eu
image=$1

# The image's files are hard links into the cache.
mount --bind "$image" "$image"
mount -o remount,bind,ro "$image"
cd "$image"
mount -t proc proc proc
mount --rbind /sys sys
mount --rbind /dev dev
mount -t tmpfs -o mode=755 tmpfs run
mount -t tmpfs tmpfs tmp
usr/bin/busybox pivot_root . host
cd /
echo started
exec /usr/bin/catatonit -P >/dev/null 2>&1
