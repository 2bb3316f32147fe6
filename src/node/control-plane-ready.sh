#!/bin/sh
# Prints what a control plane still lacks after some tries, or nothing. Given several, it fails
# once a static pod has crashed twice.
# Usage: control-plane-ready.sh NODE TRIES
set -eu
PATH=/opt/slipway/bin:$PATH
node=$1 tries=$2 pki=/etc/kubernetes/pki

answers() {
  port=$(sed -n 's/^ *- --secure-port=//p' "/etc/kubernetes/manifests/$1.yaml" 2>/dev/null | tail -n 1)
  curl --silent --fail --insecure --noproxy '*' --max-time 5 --output /dev/null \
    --cert $pki/apiserver-kubelet-client.crt --key $pki/apiserver-kubelet-client.key "https://127.0.0.1:${port:-$2}/$3"
}

lack() {
  answers kube-apiserver 6443 readyz || { echo kube-apiserver; return; }
  answers kube-controller-manager 10257 healthz || { echo kube-controller-manager; return; }
  answers kube-scheduler 10259 healthz || echo kube-scheduler
}

while missing=$(lack) && [ -n "$missing" ] && [ "$tries" -gt 1 ]; do
  tries=$((tries - 1))
  sleep 0.35
done
[ -n "$missing" ] || exit 0
[ "$2" -gt 1 ] || { echo "$missing"; exit 0; }
for pod in etcd "$missing"; do
  log=$(find "/var/log/pods/kube-system_$pod-${node}_"* -name '[2-9].log' -newer /etc/kubernetes/slipway/started 2>/dev/null | head -n 1)
  if [ -n "$log" ] && ! grep -qsxF "$(echo "$pod" | cut -c 1-15)" /proc/[0-9]*/comm; then
    echo "$pod keeps ending. Its last words: $(tail -n 3 "$log" | cut -d ' ' -f 4-)" >&2
    exit 1
  fi
done
echo "$missing"
