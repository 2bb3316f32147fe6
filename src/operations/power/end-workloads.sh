#!/bin/sh
# Sends SIGTERM to the containers outside kube-system, and gives them a while to end.
# Usage: end-workloads.sh TENTHS_OF_A_SECOND
set -eu
# Nothing may start them again, nor note how they ended: a Job that is cut short has not succeeded.
systemctl stop --no-block kubelet containerd
systemctl kill --kill-whom=main --signal=KILL kubelet containerd || true

pids=
for task in /run/containerd/io.containerd.runtime.v2.task/k8s.io/*; do
  grep -qs '"io.kubernetes.cri.container-type":"container"' "$task/config.json" || continue
  grep -qs '"io.kubernetes.cri.sandbox-namespace":"kube-system"' "$task/config.json" && continue
  pid=$(cat "$task/init.pid") && kill "$pid" && pids="$pids $pid"
done
left=$1
for pid in $pids; do
  while [ -e "/proc/$pid" ] && [ "$left" -gt 0 ]; do
    sleep 0.1
    left=$((left - 1))
  done
done
