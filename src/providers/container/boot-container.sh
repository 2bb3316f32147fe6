#!/bin/sh
# The first process of a node that is a container. It takes what systemd and the kubelet need of the node's own, and
# leaves the host's read-only.
# Usage: boot-container.sh online|offline RESOLVER OWN_RANGE...
set -eu
way_out=$1 resolver=$2
shift 2

# The root of the container that had this volume before, from disk.sh. It goes beneath the user's mounts, never into them.
packed=/var/.slipway-root
if [ -e $packed/changes.tar ]; then
  mkdir /run/root
  mount --bind / /run/root
  (cd /run/root && xargs --no-run-if-empty --delimiter '\n' rm -rf -- <$packed/deleted)
  tar --extract --file $packed/changes.tar --directory /run/root --numeric-owner --xattrs --xattrs-include='*'
  umount /run/root
  rm $packed/changes.tar
  rm -r $packed
fi
[ -s /etc/machine-id ] || tr -d - </proc/sys/kernel/random/uuid >/etc/machine-id
mount -o remount,bind,suid,dev,exec /var || true
mount --bind /proc/sys/net /proc/sys/net
mount -o remount,bind,rw /proc/sys/net
# In a user namespace, a privileged pod may mount sysfs only while one that is not read-only at heart is in sight.
# The engine's is, for long enough to mount one that shows nothing of the host's network.
mkdir /run/sysfs
unshare --net mount -t sysfs sysfs /run/sysfs
mount -o remount,bind,ro /run/sysfs
umount --lazy /run/engine-sysfs
findmnt --noheadings --list --submounts --output TARGET /sys/fs/cgroup | xargs -n 1 mount -o remount,bind,rw

if [ -e /sys/fs/cgroup/cgroup.controllers ]; then
  # No controller can be handed down while a process is at the top, where an early exec lands.
  mkdir -p /sys/fs/cgroup/init.scope
  until sed 's/[a-z_]\+/+&/g' /sys/fs/cgroup/cgroup.controllers >/sys/fs/cgroup/cgroup.subtree_control 2>/dev/null; do
    xargs -n 1 </sys/fs/cgroup/cgroup.procs >/sys/fs/cgroup/init.scope/cgroup.procs 2>/dev/null || true
  done
fi

# Docker answers lookups on the node's loopback, which no pod can reach, so lead another address there.
port_of() { ss --no-header --listening --numeric "--$1" src 127.0.0.11 | awk '{ print $4 }'; }
rules() {
  echo 'table inet slipway-host { chain leaving {}; chain lookups {}; }'
  for hook in prerouting output; do
    echo "add chain inet slipway-host $hook-nat { type nat hook $hook priority -110; jump lookups; }"
  done
  for hook in forward output; do
    echo "add chain inet slipway-host $hook { type filter hook $hook priority 10; ct state new jump leaving; }"
  done
  for protocol in udp tcp; do
    for target in $(port_of $protocol); do
      echo "add rule inet slipway-host lookups ip daddr $resolver $protocol dport 53 dnat ip to $target"
    done
  done
  [ "$way_out" = online ] || set -- 0.0.0.0/0 ::/0
  for range; do
    case $range in *:*) family=ip6 flag=-6 ;; *) family=ip flag=-4 ;; esac
    for gateway in $(ip $flag route show default | grep -o 'via [^ ]*' | cut -c 5-); do
      echo "add rule inet slipway-host leaving $family daddr $range $family daddr != $gateway rt $family nexthop $gateway reject"
    done
  done
}
rules "$@" | nft -f -
if grep -q '^nameserver 127.0.0.11$' /etc/resolv.conf; then
  echo 1 >/proc/sys/net/ipv4/conf/all/route_localnet
  # In place, as the file is a mount.
  settings=$(sed "s/^nameserver 127.0.0.11\$/nameserver $resolver/" /etc/resolv.conf)
  echo "$settings" >/etc/resolv.conf
fi
