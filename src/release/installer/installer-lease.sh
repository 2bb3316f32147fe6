#!/bin/sh
# udhcpc calls this with a lease in its environment.
# shellcheck disable=SC2154
[ "$1" = bound ] || exit 0
ip address add "$ip/${mask:-32}" dev "$interface"
[ -z "${router:-}" ] || ip route add default via "${router%% *}" dev "$interface"
