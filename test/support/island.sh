#!/bin/sh
# Run in new network and mount namespaces: makes a host whose default route leads nowhere, and starts its servers.
# Usage: island.sh RESOLV_CONF COMMAND...
set -eu
ip link set lo up
ip link add eth0 type veth peer name void
ip address add 192.0.2.2/24 dev eth0
ip link set void up
ip link set eth0 up
ip route add default via 192.0.2.1
echo 'nameserver 127.0.0.53' >"$1"
mount --bind "$1" /etc/resolv.conf
shift
exec "$@"
