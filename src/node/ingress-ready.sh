#!/bin/sh
# Succeeds if something takes connections at an address's port 443 or 80. It sends no request, so none is logged.
# Usage: ingress-ready.sh ADDRESS
for port in 443 80; do
  # shellcheck disable=SC2016
  if timeout 1 bash -c ': <>"/dev/tcp/$0/$1"' "$1" $port 2>/dev/null; then exit 0; fi
done
exit 1
