#!/bin/sh
# Remembers what a user's host has in the places where a node writes, or puts the host back as it was then.
# Usage: host-state.sh remember|restore
set -eu
PATH=/opt/slipway/bin:$PATH:/usr/sbin:/sbin
export LC_ALL=C
before=/opt/slipway/before
units=/etc/systemd/system
services='kubelet containerd slipway-keepalived slipway-ingress-ipv4 slipway-ingress-ipv6 slipway-devices'
configs="/etc/kubernetes /etc/containerd /etc/cni $units/containerd.service.d"
configs="$configs $units/slipway-unpin.path $units/slipway-unpin.service $units/multi-user.target.wants/slipway-unpin.path"
configs="$configs $units/slipway-devices.path $units/slipway-devices.timer $units/multi-user.target.wants/slipway-devices.path"
for name in $services; do configs="$configs $units/$name.service $units/multi-user.target.wants/$name.service"; done
# Any of these may be a link to another disk.
data=$(readlink -m /opt/cni /opt/containerd /var/lib/kubelet /var/lib/etcd /var/lib/containerd /var/lib/cni \
  /var/lib/slipway /var/log/pods /var/log/containers /run/containerd /run/slipway /run/cni-ipam /run/xtables.lock \
  /run/nri /run/netns)
sysctls='net.ipv4.ip_forward net.ipv4.conf.all.accept_redirects net.ipv4.conf.all.route_localnet
  net.ipv6.conf.all.forwarding net.ipv6.conf.default.accept_dad vm.overcommit_memory vm.panic_on_oom kernel.panic
  kernel.panic_on_oops kernel.keys.root_maxkeys kernel.keys.root_maxbytes'

# shellcheck disable=SC2086 # The lists are split into words on purpose.
remember() {
  [ ! -d $before ] || return 0
  rm -rf $before.partial
  mkdir -m 700 $before.partial
  find $configs $data -xdev 2>/dev/null >$before.partial/paths || true
  find $configs ! -type d 2>/dev/null | tar -cPf $before.partial/configs.tar -T -
  sysctl -e $sysctls >$before.partial/sysctls 2>/dev/null || true
  sysctl -a -r '\.accept_ra$' >>$before.partial/sysctls 2>/dev/null || true
  ls /sys/class/net >$before.partial/links
  nft list tables >$before.partial/tables
  if systemctl --quiet is-active containerd kubelet; then touch $before.partial/own-runtime; fi
  mv $before.partial $before
}

stop_processes() {
  for watcher in unpin.path devices.path devices.service devices.timer; do systemctl stop slipway-$watcher 2>/dev/null || true; done
  if rm /run/cdi/slipway-nvidia.json 2>/dev/null; then rmdir /run/cdi 2>/dev/null || true; fi
  for name in $services; do
    [ -e "$units/$name.service" ] || continue
    # The shims outlive containerd otherwise.
    [ "$name" != containerd ] || systemctl kill --signal KILL containerd 2>/dev/null || true
    systemctl stop "$name"
    systemctl reset-failed "$name" 2>/dev/null || true
  done
  for _ in $(seq 100); do
    pids=$(find /sys/fs/cgroup -path '*/kubepods*' -name cgroup.procs -exec cat {} + 2>/dev/null | sort -u)
    [ -n "$pids" ] || break
    echo "$pids" | xargs kill -KILL 2>/dev/null || true
    sleep 0.1
  done
  systemctl stop kubepods.slice 2>/dev/null || true
  find /sys/fs/cgroup -depth -type d -path '*/kubepods*' -delete 2>/dev/null || true
}

# Removing files below a mount that is left would destroy a volume's data.
unmount() {
  pod_mounts() {
    findmnt --raw --noheadings --output TARGET |
      grep -e "^$(readlink -m /var/lib/kubelet)/" -e ^/run/containerd/ -e ^/run/netns/cni- || true
  }
  pod_mounts | sort -r | while read -r target; do umount --lazy "$(printf '%b' "$target")" 2>/dev/null || true; done
  [ -z "$(pod_mounts)" ] || { echo "These are still mounted: $(pod_mounts)" >&2; exit 1; }
  grep -qx /run/netns $before/paths || [ -n "$(find /run/netns -mindepth 1 ! -name 'cni-*' 2>/dev/null)" ] ||
    umount /run/netns 2>/dev/null || true
}

restore_network() {
  if [ -e /sys/class/net/kube-ipvs0 ]; then
    for proxy in /opt/slipway/[0-9]*/bin/kube-proxy; do "$proxy" --cleanup 2>/dev/null || true; done
  fi
  # Closing sockets keep a pod's network, and so its link to the host, for minutes. These are the names that ptp gives.
  for link in $(ip -oneline link show type veth nomaster | sed -n 's/^[0-9]*: \(veth[0-9a-f]\{8\}\)@.*/\1/p'); do
    grep -qxF "$link" $before/links || ip link delete "$link" 2>/dev/null || true
  done
  ip link delete slipway.vx 2>/dev/null || true
  for family in -4 -6; do ip $family route flush table all proto 213 2>/dev/null || true; done
  for tool in iptables ip6tables; do
    rules=$($tool-save 2>/dev/null) || continue
    if echo "$rules" | grep -qE 'KUBE-|CNI-'; then echo "$rules" | grep -vE 'KUBE-|CNI-' | $tool-restore; fi
  done
  nft list tables | grep -vxFf $before/tables | while read -r _ family name; do
    case $name in
    slipway* | kube-proxy) ;;
    # iptables' own tables stay if anyone has put a rule there since.
    filter | nat | mangle | raw) ! nft --json list table "$family" "$name" | grep -q '"rule":' || continue ;;
    *) continue ;;
    esac
    nft delete table "$family" "$name"
  done
  sysctl -qp $before/sysctls 2>/dev/null || true
}

# shellcheck disable=SC2086
restore_files() {
  for place in $configs $data; do
    if [ "$place" = /run/netns ]; then
      rm -f /run/netns/cni-*
      grep -qxF $place $before/paths || rmdir $place 2>/dev/null || true
    elif ! grep -qxF $place $before/paths; then
      rm -rf --one-file-system $place
    else
      find $place -xdev | grep -vxFf $before/paths | xargs -r -d '\n' rm -rf --one-file-system
    fi
  done
  tar -xPf $before/configs.tar
  systemctl daemon-reload
}

if [ "$1" = remember ]; then
  remember
elif [ -e $before/own-runtime ]; then
  echo "This host ran a containerd or kubelet of its own. Use 'kubeadm reset', then remove /opt/slipway." >&2
  exit 1
else
  # With no record, nothing was written outside /opt/slipway.
  if [ -d $before ]; then stop_processes; unmount; restore_network; restore_files; rm -r $before; fi
  # The owner's mark goes last, so that a delete that is cut short can be run again.
  find /opt/slipway/ -mindepth 1 -maxdepth 1 ! -name owner -exec rm -rf --one-file-system {} +
  rm -f /opt/slipway/owner
  rmdir /opt/slipway 2>/dev/null || true
fi
