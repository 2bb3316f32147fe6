#!/bin/sh
# Prints the first thing that this node lacks before its pods can use the cluster's network, or nothing.
# Usage: serving.sh ROUTE_COUNT [DNS_NAME DNS_ADDRESS RECORD_TYPE SECONDS]
set -eu

if [ "$(ip route show table all proto 213 | wc -l)" -lt "$1" ]; then
  echo "routes to the other nodes' pods"
elif [ $# -gt 1 ] && ! timeout "$5" nslookup -type="$4" "$2." "$3" >/dev/null 2>&1; then
  echo "an answer from the DNS Service"
fi
