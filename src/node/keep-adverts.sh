#!/bin/sh
# Once a machine forwards IPv6, the kernel drops a default route that a router advertised, unless told to keep it.
set -eu
for link in $(ip -6 -oneline route show default proto ra | sed -n 's/.* dev \([^ ]*\).*/\1/p'); do
  setting=/proc/sys/net/ipv6/conf/$link/accept_ra
  [ "$(cat "$setting")" != 1 ] || echo 2 >"$setting"
done
