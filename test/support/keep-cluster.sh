#!/bin/sh
# Makes a cluster, and packs its folder with a snapshot of each form, for later releases to open. The machines'
# disks and programs are left out. Its keys guard nothing.
# Usage: keep-cluster.sh test/stored/N
set -eu
slipway=$(cd "$(dirname "$0")/../.." && pwd)/slipway
archive=$(realpath "$1")/cluster.tar.gz
SLIPWAY_HOME=$(mktemp -d /var/tmp/slipway-kept.XXXXXX)
export SLIPWAY_HOME SLIPWAY_OFFLINE=1
trap '"$slipway" delete cluster --name kept; rm -r "$SLIPWAY_HOME"' EXIT
cd "$SLIPWAY_HOME"

"$slipway" create cluster --name kept --provider embedded --no-kubeconfig
"$slipway" kubectl --name kept -- create configmap kept --from-literal=word=remembered
"$slipway" snapshot save kept --name kept --etcd-only
"$slipway" snapshot save --name kept --to etcd.tar
"$slipway" stop --name kept
# The log names this host's paths.
: >clusters/kept/slipway.log
tar -czf "$archive" --exclude=provider/disks --exclude=provider/image --exclude=provider/kubernetes clusters etcd.tar
