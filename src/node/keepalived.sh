#!/bin/sh
# Runs keepalived on the link that has an address or its subnet, whatever that link is called at this boot.
# On a node with no such link, it only waits.
# Usage: keepalived.sh CONFIG ADDRESS
set -eu
config=$1 address=$2
run=/run/slipway/$(basename "$config" .conf)
case $address in *:*) family=-6 ;; *) family=-4 ;; esac

find_link() {
  ip -oneline address show to "$address" | sed 's/^[0-9]*: \([^ ]*\) .*/\1/'
  ip $family -oneline route show match "$address" | sed -nE 's/^[^ ]*\/[0-9]+ dev ([^ ]+) proto (kernel|ra) .*/\1/p'
}
# In IPVS mode, kube-proxy puts a Service's external addresses on a link that leads nowhere.
until link=$(find_link | sed '/^kube-ipvs0$/d' | sed -n 1p) && [ -n "$link" ]; do sleep 1; done

mkdir -p /run/slipway
sed "s/%LINK%/$link/" "$config" >"$run.conf"
nft --file "${config%.conf}.nft" || echo 'Adverts are not filtered, so no other router on the link may have this id.' >&2
# It locks the files of the parts that it does not run, too.
exec keepalived --dont-fork --log-console --no-syslog --vrrp --use-file "$run.conf" \
  --pid "$run.pid" --vrrp_pid "$run-vrrp.pid" --checkers_pid "$run-checkers.pid" --bfd_pid "$run-bfd.pid"
