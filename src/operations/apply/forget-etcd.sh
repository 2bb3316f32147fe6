#!/bin/sh
# Ends the etcd of a node that is no member, and removes its data, with which it could not join again.
# Usage: forget-etcd.sh NODE MEMBER_FOLDER
set -eu
mkdir -p /etc/kubernetes
[ -d /etc/kubernetes/manifests ] || mkdir -m 700 /etc/kubernetes/manifests
[ ! -e /etc/kubernetes/manifests/etcd.yaml ] || sh /opt/slipway/scripts/control-plane.sh stop "$1" etcd
rm -rf -- "$2"
