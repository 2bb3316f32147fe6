#!/bin/sh
# Succeeds if this machine's API server is ready. One that refuses anonymous requests is up all the same.
/opt/slipway/bin/curl --silent --noproxy '*' --max-time 3 --cacert /etc/kubernetes/pki/ca.crt --output /dev/null \
  --write-out '%{http_code}' https://127.0.0.1:6443/readyz | grep -qE '^(200|401)$'
