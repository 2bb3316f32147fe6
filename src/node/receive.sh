#!/bin/sh
# Says which of the named folders below /opt/slipway lack their content, or takes one's from standard input.
# Usage: receive.sh missing [FOLDER KEY]... | unpack FOLDER | keep FOLDER KEY
set -eu
umask 022
mkdir -p /opt/slipway/received
cd /opt/slipway
action=$1
shift

case $action in
missing)
  while [ $# -gt 0 ]; do
    [ ! -d "shared/$1" ] || ln -sfn "$PWD/shared/$1" "$1"
    # With no mark, it came with the machine.
    if [ ! -d "$1" ] || [ "$(cat "received/$1" 2>/dev/null || echo "$2")" != "$2" ]; then echo "$1"; fi
    shift 2
  done
  ;;
unpack)
  rm -rf "$1.partial"
  mkdir "$1.partial"
  tar -xmf - -C "$1.partial"
  ;;
# A call of its own, as tar also succeeds on a stream that was cut between two files.
keep)
  echo incomplete >"received/$1"
  # The adapted programs are made from the system's.
  [ "$1" != system ] || rm -rf ./bin
  rm -rf "$1"
  mv "$1.partial" "$1"
  if [ "$1" != system ] && selinuxenabled 2>/dev/null; then chcon -R -t bin_t "$1/bin"; fi
  # Or a power cut could leave the mark and lose the files.
  sync -f .
  echo "$2" >"received/$1"
  ;;
esac
