#!/bin/sh
# Prints "owned" if a host is a cluster's, after ending the commands that this connection gave up on:
# they would go on installing while the host is cleared.
# Usage: owned.sh CLUSTER_ID
set -u
mark=SLIPWAY_CALLER=$SLIPWAY_CALLER
unset SLIPWAY_CALLER
marked=$(exec grep -lszxF "$mark" /proc/[0-9]*/environ)
for file in $marked; do
  process=${file%/environ}
  [ "$process" = /proc/$$ ] || kill -KILL "${process#/proc/}" 2>/dev/null
done
[ "$(cat /opt/slipway/owner 2>/dev/null)" != "$1" ] || echo owned
