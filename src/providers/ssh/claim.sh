#!/bin/sh
# Marks a host as a cluster's unless another has, and prints whose it is.
# Usage: claim.sh CLUSTER_ID RESOLV_CONF
set -eu
mkdir -p /opt/slipway
cd /opt/slipway
[ -e owner ] || (set -C && echo "$1" >owner && sync owner) || [ -e owner ]
[ "$(cat owner)" != "$1" ] || [ -L resolv.conf ] || ln -s "$2" resolv.conf
cat owner
