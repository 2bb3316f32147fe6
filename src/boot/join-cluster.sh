#!/bin/sh
# Runs a stock kubeadm join, or what is left to do of an earlier one.
# Usage: join-cluster.sh KUBEADM_CONFIG IS_ETCD_MEMBER [USER_PATCHES_FOLDER]
set -eu
config=$1 is_etcd_member=$2 user_patches=${3:-}
trap 'rm -f "$config"' EXIT

if [ -n "$user_patches" ]; then cp "$user_patches"/* /etc/kubernetes/slipway/patches/; fi
systemctl enable kubelet
# The machine has been surveyed and has its images, and kubeadm's own checks refuse a second try.
skipped=preflight
# kubeadm would take this node for another of its name.
[ ! -e /var/lib/kubelet/pki/kubelet-client-current.pem ] || skipped=$skipped,kubelet-start
# Older ones cannot add a member twice. Which phases add it depends on the version.
if [ "$is_etcd_member" = true ]; then
  skipped=$skipped$(kubeadm join --help | sed -n 's|^etcd-join .*|,etcd-join|p; s|^  /etcd .*|,control-plane-join/etcd|p' | tr -d '\n')
fi
kubeadm join --config "$config" --skip-phases "$skipped"
rm -f /etc/kubernetes/bootstrap-kubelet.conf
