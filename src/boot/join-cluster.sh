#!/bin/sh
# Runs a stock kubeadm join, or what is left to do of an earlier one.
# Usage: join-cluster.sh KUBEADM_CONFIG [USER_PATCHES_FOLDER]
set -eu
config=$1 user_patches=${2:-}
trap 'rm -f "$config"' EXIT

if [ -n "$user_patches" ]; then cp "$user_patches"/* /etc/kubernetes/slipway/patches/; fi
systemctl enable kubelet
# The machine has been surveyed and has its images, and kubeadm's own checks refuse a second try.
skipped=preflight
# kubeadm would take this node for another of its name.
[ ! -e /var/lib/kubelet/pki/kubelet-client-current.pem ] || skipped=$skipped,kubelet-start
kubeadm join --config "$config" --skip-phases $skipped
rm -f /etc/kubernetes/bootstrap-kubelet.conf
