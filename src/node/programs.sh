#!/bin/sh
# Tries a version's programs, or removes those of every version that is neither named nor in use.
# Usage: programs.sh try VERSION | keep VERSION...
set -eu
cd /opt/slipway
action=$1
shift

try() {
  said=$("$@" 2>&1) || { echo "${1##*/} does not run: $said" >&2; exit 1; }
}

case $action in
try)
  bin=/opt/slipway/$1/bin
  try "$bin/kubeadm" version
  try "$bin/coredns" -version
  for name in kubelet kube-proxy; do try "$bin/$name" --version; done
  for name in containerd etcd; do [ ! -e "$bin/$name" ] || try "$bin/$name" --version; done
  if [ -d /etc/kubernetes/pki/etcd ]; then
    for name in kube-apiserver kube-controller-manager kube-scheduler; do try "$bin/$name" --version; done
  fi
  ;;
keep)
  for version in [0-9]*; do
    case " $* " in *" $version "*) continue ;; esac
    if grep -rqsw "/opt/slipway/$version" /etc/kubernetes/manifests /etc/systemd/system; then
      echo "$version"
    else
      rm -rf "$version" "received/$version"
    fi
  done
  ;;
esac
