#!/bin/sh
# Ends the etcd of a node that is no member, and removes its data, with which it could not join again.
# Usage: forget-etcd.sh NODE MEMBER_FOLDER
set -eu
if [ -e "$2" ] && [ ! -e /etc/kubernetes/slipway/kubeadm.yaml ]; then
  echo "$2 holds the data of another etcd. Move it away." >&2
  exit 1
fi
mkdir -p /etc/kubernetes
[ -d /etc/kubernetes/manifests ] || mkdir -m 700 /etc/kubernetes/manifests
[ ! -e /etc/kubernetes/manifests/etcd.yaml ] || sh /opt/slipway/scripts/control-plane.sh stop "$1" etcd
rm -rf -- "$2"
