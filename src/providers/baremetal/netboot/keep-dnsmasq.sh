#!/bin/sh
# Runs dnsmasq for as long as standard input is open, which ends with slipway however that ends.
# (The kernel forgets a death signal when dnsmasq gives up root.) Each line of input has it read its hosts again.
# Usage: keep-dnsmasq.sh FOLDER COMMAND...
trap '' PIPE
folder=$1
shift
exec 3<&0
"$@" 3<&- &
server=$!
{
  while read -r _; do kill -HUP $server; done
  kill -KILL $server
} <&3 2>/dev/null &
watcher=$!
wait $server 2>/dev/null
kill $watcher 2>/dev/null
rm -rf "$folder"
