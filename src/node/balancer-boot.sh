#!/bin/bash
# Keeps the balancer closed after a boot until the control planes have started their static pods, for at most 15 s.
# A kubelet that finds volumes of an earlier boot asks the API about them first, and a held call delays those pods by 20 s.
# Usage: balancer-boot.sh CONTROL_PLANE_ADDRESS...
mark=/run/slipway-balancer-open
[ ! -e $mark ] || exit 0
touch $mark
for address; do
  # shellcheck disable=SC2016
  until [ $SECONDS -ge 15 ] || timeout 1 bash -c ': <"/dev/tcp/$0/2380"' "$address" 2>/dev/null; do sleep 0.2; done
done
