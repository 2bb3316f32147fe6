#!/bin/sh
# Runs on a new lab machine before its systemd does, as an installer would.
# Usage: first-boot.sh sshd|no-sshd AUTHORIZED_KEY
set -eu
[ ! -e /home/tester ] || exit 0

tr -d - </proc/sys/kernel/random/uuid >/etc/machine-id
pwconv
grpconv
systemd-sysusers
id sshd || useradd --system --home-dir /run/sshd --shell /usr/sbin/nologin sshd
useradd --create-home --uid 1000 --shell /bin/bash --password '*' tester
echo 'tester ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/tester
chmod 440 /etc/sudoers.d/tester
chmod u+s /usr/bin/sudo /usr/bin/su

ssh-keygen -q -t ed25519 -N '' -f /etc/ssh/ssh_host_ed25519_key
for home in /root /home/tester; do
  mkdir -m 700 "$home/.ssh"
  echo "$2" >"$home/.ssh/authorized_keys"
done
chown -R tester: /home/tester
# Newer cloud-init starts its stages through it.
[ ! -e /usr/bin/nc.openbsd ] || ln -s nc.openbsd /usr/bin/nc
[ "$1" != sshd ] || systemctl enable ssh.service
[ -e /var/lib/cloud/seed/nocloud ] || touch /etc/cloud/cloud-init.disabled
