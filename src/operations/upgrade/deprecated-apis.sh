#!/bin/sh
# Prints this control plane's own metrics of deprecated APIs, and of requests to APIs that are not stable.
set -eu
PATH=/opt/slipway/bin:$PATH
pki=/etc/kubernetes/pki
port=$(sed -n 's/^ *- --secure-port=//p' /etc/kubernetes/manifests/kube-apiserver.yaml | tail -n 1)
metrics=$(curl --silent --show-error --fail --insecure --noproxy '*' --max-time 20 \
  --cert $pki/apiserver-kubelet-client.crt --key $pki/apiserver-kubelet-client.key "https://127.0.0.1:${port:-6443}/metrics")
printf '%s\n' "$metrics" | sed -nE '/^apiserver_requested_deprecated_apis\{/p; /^apiserver_request_total\{.*version="v[0-9]+[a-z]/p'
