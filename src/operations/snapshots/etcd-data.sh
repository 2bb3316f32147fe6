#!/bin/sh
# Takes a snapshot of a control plane's etcd, or puts one in the place of its data. Each action is safe to run again.
# Usage: etcd-data.sh DATA_FOLDER PROGRAMS_FOLDER ACTION [ARGUMENT]...
set -eu
umask 077
data=$1 programs=$2 action=$3
shift 3
PATH=/opt/slipway/bin:$PATH:/usr/sbin:/sbin
# On the data's own file system, so that a move is one step.
work=$data/slipway
etcdutl=$programs/bin/etcdutl
[ -x "$etcdutl" ] || etcdutl=etcdutl

case $action in
# Prints the snapshot, and on standard error its status.
save)
  pki=/etc/kubernetes/pki/etcd
  mkdir -p "$work"
  trap 'rm -f "$work"/saved.db*; rmdir "$work" 2>/dev/null || true' EXIT
  trap 'exit 1' HUP PIPE TERM
  etcdctl --endpoints "$1" --cacert $pki/ca.crt --cert $pki/healthcheck-client.crt --key $pki/healthcheck-client.key \
    snapshot save "$work/saved.db" >&2
  "$etcdutl" snapshot status --write-out json "$work/saved.db" >&2
  cat "$work/saved.db"
  ;;
# Makes a member's data from the snapshot on standard input, beside what etcd may be using.
stage)
  mkdir -p "$work"
  rm -rf "$work/staged"
  trap 'rm -f "$work/received.db"' EXIT
  cat >"$work/received.db"
  "$etcdutl" snapshot restore "$work/received.db" --data-dir "$work/staged" --mark-compacted "$@"
  ;;
# Ends the static pods at once, as what they would finish is about to be undone. No kubelet may start them again.
halt)
  until [ -S /run/systemd/private ]; do sleep 0.02; done
  systemctl stop kubelet
  for task in /run/containerd/io.containerd.runtime.v2.task/k8s.io/*; do
    grep -qs '"io.kubernetes.cri.container-type":"container"' "$task/config.json" || continue
    grep -qsE "\"io.kubernetes.cri.sandbox-name\":\"(etcd|kube-(apiserver|controller-manager|scheduler))-$1\"" \
      "$task/config.json" || continue
    pid=$(cat "$task/init.pid") || continue
    # The id of a process that has ended may be another's by now.
    while grep -qsF "${task##*/}" "/proc/$pid/cgroup"; do
      kill -KILL "$pid" 2>/dev/null || true
      sleep 0.02
    done
  done
  ;;
# The old data is kept under the given name.
swap)
  [ ! -e "$data/member" ] || mv "$data/member" "$work/$1"
  mv "$work/staged/member" "$data/member"
  sync "$data"
  ;;
clear)
  rm -rf "$work"
  ;;
esac
