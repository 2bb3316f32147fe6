#!/bin/sh
# Prints when the running kubelet started, in seconds by this machine's clock, or nothing if none runs.
set -eu
systemctl --quiet is-active kubelet || exit 0
date -d "$(TZ=UTC systemctl show --property=ExecMainStartTimestamp --value kubelet)" +%s
