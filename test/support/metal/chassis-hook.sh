#!/bin/bash
# What ipmi_sim runs to read or change its chassis. The simulated host answers.
# Usage: chassis-hook.sh PORT get|set NAME [VALUE]
set -eu
exec 3<>"/dev/tcp/127.0.0.1/$1"
echo "${*:2}" >&3
read -r answer <&3
echo "$answer"
[ "$answer" != refused ]
