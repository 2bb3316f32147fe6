#!/bin/sh
# Has a machine make host keys that have never left it, and then give up the one from its user data. Safe to run again.
# Usage: host-keys.sh make | retire FIRST_PUBLIC_KEY
set -eu
first=/etc/ssh/ssh_host_ed25519_key

if [ "$1" = retire ]; then
  grep -qF "$2" $first.pub || exit 0
  rm -f $first $first.pub
fi
ssh-keygen -A >/dev/null
systemctl try-reload-or-restart sshd.service 2>/dev/null || systemctl try-reload-or-restart ssh.service
cat /etc/ssh/ssh_host_ecdsa_key.pub
