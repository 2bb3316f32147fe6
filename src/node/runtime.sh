#!/bin/sh
# Starts containerd, with the built-in images and the pod network's first routes. Safe to run again.
set -eu
# shellcheck source=src/node/services.sh
. /opt/slipway/scripts/services.sh
cd /run/slipway

if [ -e needs-ipvs ] && [ ! -e /proc/net/ip_vs ] && ! modprobe ip_vs 2>/dev/null; then
  echo "kube-proxy's ipvs mode needs IPVS, which the kernel has not loaded." \
    "Run 'modprobe ip_vs' on the host, or use the iptables or nftables mode." >&2
  exit 1
fi
for shared in /opt/slipway/shared/*[0-9]; do
  [ ! -d "$shared" ] || ln -sfn "$shared" "/opt/slipway/${shared##*/}"
done
plugins=/opt/slipway/bin/cni
[ -d $plugins ] || plugins=/usr/lib/cni
mkdir -p /opt/cni/bin
# Those that are there stay.
ln -s $plugins/* /opt/cni/bin/ 2>/dev/null || true
# Once the agent has set routes, it knows better.
if [ -e routes ] && [ -z "$(ip route show table all proto 213)" ]; then ip -batch routes; fi
config=/etc/containerd/config.toml
choose_snapshotter
start_service containerd
ctr --namespace k8s.io images import --snapshotter "$(sed -n 's/^snapshotter = "\(..*\)"$/\1/p' $config | head -n 1)" images.tar
rm images.tar
# No registry has them, so a kubelet that collects images must leave them.
if [ -d /opt/slipway/bin ]; then
  for image in $(ctr --namespace k8s.io images list --quiet | grep ^localhost/slipway/); do
    ctr --namespace k8s.io images label "$image" io.cri-containerd.pinned=pinned >/dev/null
  done
fi
