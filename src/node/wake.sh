#!/bin/sh
# Sees that a node's services are on their way, and prints when systemd started, in seconds since the epoch.
# Prints nothing if no installation is on the disk.
set -eu
[ -d /opt/slipway/scripts ] || exit 0
until [ -S /run/systemd/private ]; do sleep 0.02; done
# A stop that was killed leaves a node running without these.
for unit in containerd kubelet; do
  [ ! -L /etc/systemd/system/multi-user.target.wants/$unit.service ] || systemctl start --no-block $unit
done
LC_ALL=C stat -c %.3Y /run/systemd/inaccessible
