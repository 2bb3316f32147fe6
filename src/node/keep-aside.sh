#!/bin/sh
# Copies what a repair is about to write over, so that no edit is lost.
# Usage: keep-aside.sh FOLDER static-pods|services
set -eu
umask 077
aside=$1/$(date -u +%Y%m%dT%H%M%SZ) flags=/var/lib/kubelet/kubeadm-flags.env
if [ "$2" = static-pods ]; then
  set -- /etc/kubernetes/manifests
else
  set -- $flags /var/lib/kubelet/config.yaml /etc/containerd/config.toml /etc/systemd/system/kubelet.service \
    /etc/systemd/system/containerd.service
fi
mkdir -p "$aside"
for path; do [ ! -e "$path" ] || cp -a --parents "$path" "$aside"; done
# A node of slipway's own has none, so nothing would write over it.
[ "$1" != $flags ] || rm -f $flags
