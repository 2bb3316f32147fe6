#!/bin/sh
# Runs keepalived on the link that has the node's address, whatever that link is called at this boot.
# Usage: keepalived.sh CONFIG NODE_ADDRESS
set -eu
link=$(ip -oneline address show to "$2" | { read -r _ name _ && echo "$name"; })
mkdir -p /run/slipway
sed "s/%LINK%/$link/" "$1" >/run/slipway/keepalived.conf
exec keepalived --dont-fork --log-console --no-syslog --vrrp --use-file /run/slipway/keepalived.conf \
  --pid /run/slipway/keepalived.pid --vrrp_pid /run/slipway/vrrp.pid
