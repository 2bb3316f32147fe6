#!/bin/sh
# Starts a machine's services, once its files are in place. Safe to run again.
# Usage: install.sh control-plane|worker|balancer [USER_PATCHES_FOLDER]
set -eu
role=$1 user_patches=${2:-}
state=/etc/kubernetes/slipway

start() {
  until [ -S /run/systemd/private ]; do sleep 0.02; done
  systemctl enable --quiet --no-reload --now "$1" ||
    { journalctl --unit "$1" --lines 5 --output cat --no-pager >&2; exit 1; }
}

render_static_pods() {
  if [ -n "$user_patches" ]; then cp "$user_patches"/* "$state/patches/"; fi
  GOGC=off kubeadm init phase etcd local --config "$state/kubeadm.yaml"
  GOGC=off kubeadm init phase control-plane all --config "$state/kubeadm.yaml"
}

if [ "$role" = balancer ]; then
  start haproxy
  exit
fi

renderer=
if [ "$role" = control-plane ]; then
  render_static_pods &
  renderer=$!
fi

if [ ! -d /opt/cni/bin ]; then
  mkdir -p /opt/cni/bin
  ln -s /usr/lib/cni/* /opt/cni/bin/
fi
start containerd
ctr --namespace k8s.io images import /run/slipway/images.tar
rm /run/slipway/images.tar
start kubelet
# Once the agent has set routes, it knows better.
if [ -e /run/slipway/routes ] && [ -z "$(ip route show proto 213)" ]; then
  ip -batch /run/slipway/routes
  nft -f /run/slipway/rules.nft
fi
if [ -n "$renderer" ]; then wait "$renderer"; fi
