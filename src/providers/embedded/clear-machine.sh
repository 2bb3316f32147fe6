#!/bin/sh
# Kills a machine, or takes down what is left of one that stopped or never started. Its disk stays.
# Usage: clear-machine.sh NAME
set -eu
cd "/run/machines/$1"
runc delete --force "$1"
for path in shares/* rootfs lower disk; do
  while mountpoint -q "$path"; do umount --lazy "$path"; done
done
