#!/bin/sh
# Restarts a node's services once their units and configs have been replaced. Pods run on.
# Usage: restart-node.sh SERVICE...
set -eu
# shellcheck source=src/node/services.sh
. /opt/slipway/scripts/services.sh
# Once begun it ends, whatever becomes of its caller.
trap '' HUP PIPE

systemctl daemon-reload
systemctl stop kubelet
case " $* " in *" containerd "*) choose_snapshotter ;; esac
systemctl restart "$@"
systemctl try-restart dns-relay 2>/dev/null || true
