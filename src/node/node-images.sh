#!/bin/sh
# Reads and changes the images that a node's kubelet sees. Works on a node of kind's too.
# Usage: node-images.sh list | import | tag ID NAME... | pin NAME...
set -eu
export CONTAINERD_NAMESPACE=k8s.io
action=$1
shift

case $action in
list)
  images=$(ctr images list)
  blobs=$(ctr content list --quiet)
  printf '%s\n\n' "$(uname -m)" "$images" "$blobs"
  ;;
import)
  snapshotter=$(containerd config dump | sed -n "s/^ *snapshotter = ['\"]\(..*\)['\"]$/\1/p" | head -n 1)
  # --local, because containerd 2 otherwise unpacks only for the snapshotters that its transfer service knows.
  exec ctr images import --local --snapshotter="$snapshotter" -
  ;;
tag) exec ctr images tag --local --force "$@" ;;
pin) for name; do ctr images label "$name" io.cri-containerd.pinned=pinned >/dev/null; done ;;
esac
