#!/bin/sh
# What is done on machines before a stock kubeadm join.
# Usage: joiner.sh own-services | finish | upload-keys <KUBEADM_CONFIG
set -eu
PATH=/opt/slipway/bin:$PATH

case $1 in
own-services)
  for name in containerd kubelet; do
    if unit=$(systemctl cat $name 2>/dev/null) && ! echo "$unit" | grep -q /opt/slipway; then echo $name; fi
  done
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
upload-keys)
  config=$(mktemp -p /run)
  trap 'rm -f "$config"' EXIT
  cat >"$config"
  kubeadm init phase upload-certs --upload-certs --skip-certificate-key-print --config "$config"
  ;;
esac
