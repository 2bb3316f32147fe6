#!/bin/sh
# Prints the name and last words of the first part of this node that keeps failing, or nothing.
set -eu

if [ "$(systemctl show kubelet --property NRestarts --value)" -ge 3 ]; then
  echo kubelet
  journalctl --unit kubelet --identifier kubelet --lines 200 --output cat --no-pager
  exit
fi
for part in etcd kube-apiserver kube-controller-manager kube-scheduler kube-proxy coredns slipway-agent; do
  # A log's number counts restarts. Only the last two are kept, so two fresh ones mean a crash just now.
  folder=$(echo /var/log/pods/kube-system_"$part"-*/"$part")
  logs=$(find "$folder" -name '*.log' ! -name 0.log -newer /opt/slipway/scripts/install.sh 2>/dev/null | sort -V)
  if [ "$(echo "$logs" | wc -l)" -ge 2 ]; then
    echo "$part"
    tail -n 200 "$(echo "$logs" | head -n 1)" | cut -d ' ' -f 4-
    exit
  fi
done
