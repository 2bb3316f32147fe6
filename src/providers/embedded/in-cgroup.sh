#!/bin/sh
# Runs a command in a cgroup, where it outlives the login that started it and can be found again.
# Usage: in-cgroup.sh MEMBER_FILE... -- COMMAND...
set -eu
while [ "$1" != -- ]; do
  echo 0 >"$1"
  shift
done
shift
exec "$@"
