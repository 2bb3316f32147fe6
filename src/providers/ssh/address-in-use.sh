#!/bin/bash
# Prints "in use" if a machine on this one's link has an address. A bare system has neither ping nor arping.
# Usage: address-in-use.sh ADDRESS
export LC_ALL=C
is_neighbour() { grep -qE "^${1//./\\.} +0x1 +0x2 " /proc/net/arp; }
# An entry from before may be stale, but a new one shows a machine that drops what it is sent.
is_neighbour "$1" && was_known=yes
# shellcheck disable=SC2016
if said=$(timeout 1 bash -c ': <>"/dev/tcp/$0/6443"' "$1" 2>&1) || [[ $said == *refused* ]] ||
  { [ -z "${was_known-}" ] && is_neighbour "$1"; }; then
  echo 'in use'
fi
