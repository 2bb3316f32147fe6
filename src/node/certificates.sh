#!/bin/sh
# Usage: certificates.sh serves | take [STALE_FILE]... | kill-api NODE
set -eu
action=$1
shift

case $action in
# Prints "yes" if a client that checks certificates finds this machine's API server ready, or is refused as anonymous.
serves)
  if curl --silent --noproxy '*' --max-time 10 --cacert /etc/kubernetes/pki/ca.crt --output /dev/null \
    --write-out '%{http_code}' https://127.0.0.1:6443/readyz | grep -qE '^(200|401)$'; then echo yes; fi
  ;;
# For keys that have just been put in place.
take)
  rm -f "$@"
  cd /var/lib/kubelet/pki
  # A kubelet that kubeadm joined serves from this link, and moves it when it renews the certificate.
  if [ -L kubelet-server-current.pem ]; then
    (umask 077 && cat kubelet.crt kubelet.key >kubelet-server-first.pem)
    ln -sf kubelet-server-first.pem kubelet-server-current.pem
  fi
  sync -f . /etc/kubernetes
  ;;
kill-api)
  for id in $(ctr -n k8s.io containers list --quiet \
    "labels.\"io.kubernetes.pod.name\"==\"kube-apiserver-$1\",labels.\"io.kubernetes.container.name\"==kube-apiserver"); do
    ctr -n k8s.io tasks kill --signal SIGKILL "$id" 2>/dev/null || true
  done
  ;;
esac
