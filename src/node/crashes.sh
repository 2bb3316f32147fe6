#!/bin/sh
# Prints the name and last words of the first part of this node that keeps failing, or nothing.
set -eu

if [ "$(systemctl show kubelet --property NRestarts --value)" -ge 3 ]; then
  echo kubelet
  journalctl --unit kubelet --identifier kubelet --lines 400 --output cat --no-pager
  exit
fi
runtime=$(systemctl show containerd --property MainPID --value)
for part in etcd kube-apiserver kube-controller-manager kube-scheduler kube-proxy coredns slipway-agent; do
  # A log is numbered by its container's restarts, and containerd holds it open while the container runs.
  log=$(find /var/log/pods/kube-system_"$part"-*/"$part" -name '*.log' ! -name '[01].log' \
    -newer /opt/slipway/scripts/install.sh 2>/dev/null | sort -V | tail -n 1)
  if [ -n "$log" ] && [ -z "$(find "/proc/$runtime/fd" -lname "$log" 2>/dev/null)" ]; then
    echo "$part"
    tail -n 400 "$log" | cut -d ' ' -f 4-
    exit
  fi
done
