#!/bin/sh
# Makes a lab's sandbox the router between its first subnet and a second. Like a cloud's, it forwards only
# what comes from and goes to the subnets' own addresses.
set -eu
ip link add name far type bridge mcast_snooping 0
sysctl -q net.ipv6.conf.far.accept_dad=0 net.ipv6.conf.far.disable_ipv6=0
ip address add 198.51.100.1/24 dev far
ip address add 2001:db8:1::1/64 dev far nodad
ip link set dev far up
nft -f - <<RULES
table inet router {
  chain forward {
    type filter hook forward priority filter; policy drop;
    iifname . oifname { "bridge" . "bridge", "far" . "far" } accept
    ip saddr { 192.0.2.0/24, 198.51.100.0/24 } ip daddr { 192.0.2.0/24, 198.51.100.0/24 } accept
    ip6 saddr { 2001:db8::/64, 2001:db8:1::/64 } ip6 daddr { 2001:db8::/64, 2001:db8:1::/64 } accept
  }
}
RULES
