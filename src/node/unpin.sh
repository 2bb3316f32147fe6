#!/bin/sh
# Takes the pinned id out of each static pod that has been edited, as the kubelet would not restart it for a new flag.
set -eu
umask 077
cd /etc/kubernetes/manifests
# An editor may still be writing.
sleep 0.3
grep -l ' # slipway-pin ' -- *.yaml | while read -r file; do
  digest=$(sed '/ # slipway-pin /d' "$file" | md5sum | cut -c 1-32)
  grep -q " # slipway-pin $digest" "$file" && continue
  sed '/ # slipway-pin /d' "$file" >.unpinned
  mv .unpinned "$file"
done
