#!/bin/sh
# The steps by which the bootstrap machine leaves its cluster. Each is safe to run again.
# Usage: retire.sh endpoint SERVICE... | node | wipe
set -eu
step=$1
shift

case $step in
endpoint)
  # The API server goes first, so that its clients hear of it while the address is still here.
  rm -f /etc/kubernetes/manifests/kube-*.yaml
  for _ in $(seq 200); do
    [ -n "$(ss -Htn state listening state established 'sport = :6443')" ] || break
    sleep 0.2
  done
  for service; do
    [ ! -e "/etc/systemd/system/$service.service" ] || systemctl disable --now "$service"
  done
  ;;
node)
  systemctl disable --now kubelet
  rm -f /etc/kubernetes/manifests/*
  if systemctl is-active --quiet containerd; then
    ctr --namespace k8s.io tasks list --quiet | xargs -r -n 1 ctr --namespace k8s.io tasks kill --signal KILL || true
  fi
  systemctl disable --now containerd
  ;;
wipe)
  # A folder may be a mount point, which only loses its content.
  for folder in /etc/kubernetes /etc/containerd /var/lib/etcd /var/lib/kubelet/pki /var/lib/slipway/boot; do
    [ ! -d $folder ] || find $folder -mindepth 1 -delete
  done
  # The pull secret.
  rm -f /var/lib/kubelet/config.json
  # cloud-init's copies of the boot document. Its marks of what it has done stay, or it would do that again.
  rm -f /var/lib/cloud/instances/*/user-data.txt* /var/lib/cloud/instances/*/cloud-config.txt \
    /var/lib/cloud/instances/*/obj.pkl /run/cloud-init/*sensitive.json /run/cloud-init/combined-cloud-config.json
  for seed in /var/lib/cloud/seed/*/user-data; do [ ! -w "$seed" ] || : >"$seed"; done
  sync
  ;;
esac
