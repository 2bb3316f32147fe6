#!/bin/sh
# Lists what an installer could leave behind on a machine, a line for each thing, without what changes by itself.
set -u
as() { sed "s/^/$1 /"; }

find /etc /usr /opt /root /home /srv /mnt -xdev -printf '%p %y %m %u:%g %l\n' | as file
# What has not changed since the first boot began is the image's, and hashing all that takes seconds.
find /etc /usr /opt /root -xdev -type f \( -path '/etc/*' -o -cnewer /etc/machine-id \) -exec sha256sum {} + | as content
find / -mindepth 1 -maxdepth 1 | as file
find /var /tmp \( -path /var/log -o -path /var/cache -o -path /var/lib/systemd -o -path /var/lib/cloud \
  -o -path /var/lib/sudo -o -name 'systemd-private-*' \) -prune -o -print | as file
systemctl list-unit-files --no-legend | awk '{ print $1, $2 }' | as unit-file
systemctl list-units --no-legend --plain --type=service,socket,timer,path,scope --state=running,listening,waiting,failed |
  awk '$1 !~ /^systemd-(hostnamed|timedated)/ { print $1, $3 }' | as unit
# Those who came in from outside, as this script did, have a parent 0.
ps -e -o pid=,ppid=,comm= | awk '
  { parent[$1] = $2; name[$1] = $3 }
  END { for (pid in name) { for (top = pid; parent[top] > 0; top = parent[top]); if (top == 1) print name[pid] } }' |
  grep -Ev '^(sshd-|systemd-(hostnam|timedat))' | sort -u | as process
findmnt -rn -o TARGET,FSTYPE | grep -v '^/run/credentials/' | as mount
ip -o link | awk '{ sub(/@.*|:$/, "", $2); print $2, $4, $5 }' | as link
ip -o address | awk '{ print $2, $4 }' | as address
for family in -4 -6; do ip "$family" route show table all; ip "$family" rule; done | as route
ip netns list | as netns
sysctl net.ipv4.ip_forward net.ipv6.conf.all.forwarding net.ipv4.conf.all.route_localnet | as sysctl
find /sys/fs/cgroup -mindepth 1 -type d | sed -E 's,^/sys/fs/cgroup/([^/.]*(/|$))?,,' |
  grep -Ev '^$|\.(mount|socket)$|^(system\.slice/(systemd-|system-|cloud-)|user\.slice)' | sort -u | as cgroup
