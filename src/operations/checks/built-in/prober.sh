#!/bin/busybox sh
# shellcheck shell=busybox disable=SC3045 # It has read -t.
# Runs its arguments after $1 again and again, $1 seconds apart, and prints the tally that tally.ts reads.
# The tally is also the container's last words, which reach the API when its log goes with the pod.
pause=$1
shift
requests=0 failed=0 longest=0 first=0 down_since='' has_worked='' error=''

tally() { echo "tally $requests $failed $longest $first ${down_since:-0} $error"; }
# In milliseconds. Like the pause, which reads a silent pipe, it starts no process.
clock() { read -r now _ </proc/uptime; now=${now%.*}${now#*.}0; }

trap 'tally >/dev/termination-log; exit' TERM
[ -p /data/silence ] || mkfifo /data/silence
exec 3<>/data/silence

while :; do
  clock
  began=$now
  # In the background, so that the trap need not wait for it.
  "$@" >/data/answer 2>&1 &
  wait $!
  status=$?
  requests=$((requests + 1))
  if [ "$status" != 0 ]; then
    failed=$((failed + 1))
    down_since=${down_since:-$began}
    while read -r line; do error=${line:-$error}; done </data/answer
  fi
  if [ -n "$down_since" ]; then
    clock
    gap=$((now - down_since))
    if [ -z "$has_worked" ]; then first=$gap; elif [ "$gap" -gt "$longest" ]; then longest=$gap; fi
    tally >/dev/termination-log
  fi
  if [ "$status" = 0 ]; then has_worked=yes down_since=''; fi
  tally
  read -t "$pause" -r _ <&3
done
