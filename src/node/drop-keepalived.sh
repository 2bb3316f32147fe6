#!/bin/sh
# Stops the keepalived of each virtual router, which hands its address on, and removes its files.
# Usage: drop-keepalived.sh NAME...
set -eu
units=/etc/systemd/system
for name; do
  [ -e "$units/slipway-$name.service" ] || continue
  systemctl stop "slipway-$name"
  rm -f "/etc/kubernetes/slipway/$name".conf "/etc/kubernetes/slipway/$name".nft \
    "$units/multi-user.target.wants/slipway-$name.service" "$units/slipway-$name.service"
done
systemctl daemon-reload
