#!/bin/sh
# What is done on machines before a stock kubeadm join.
# Usage: joiner.sh own-services | finish
set -eu
PATH=/opt/slipway/bin:$PATH

case $1 in
own-services)
  is_own() { unit=$(systemctl cat "$1" 2>/dev/null) && ! echo "$unit" | grep -q /opt/slipway; }
  # Fedora CoreOS ships a containerd that nothing uses.
  if is_own containerd && { systemctl -q is-active containerd || systemctl -q is-enabled containerd; }; then echo containerd; fi
  if is_own kubelet; then echo kubelet; fi
  ;;
finish)
  # The machine's own plugins stay.
  mkdir -p /opt/cni/bin
  ln -s /opt/slipway/bin/cni/* /opt/cni/bin/ 2>/dev/null || true
  export CONTAINERD_NAMESPACE=k8s.io
  ctr images list --quiet | grep ^localhost/slipway/ | xargs -I{} ctr images label {} io.cri-containerd.pinned=pinned
  # kubeadm asks for this before it starts the kubelet, whose unit sets it.
  sysctl -q net.ipv4.ip_forward=1
  systemctl daemon-reload
  systemctl enable kubelet
  ;;
esac
