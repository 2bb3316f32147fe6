#!/bin/sh
# Describes a host, in sections that survey.ts reads. It changes nothing, and needs nothing that a bare system lacks.
export LC_ALL=C
exec 2>/dev/null
section() { printf '\n== %s\n' "$1"; shift; "$@"; }
present() { for path; do [ ! -e "$path" ] || echo "$path"; done; }
absent() { for name; do command -v "$name" >/dev/null || echo "$name"; done; }
active() { for unit; do ! systemctl is-active --quiet "$unit" || echo "$unit"; done; }
free_space() {
  for path; do
    while [ ! -e "$path" ]; do path=$(dirname "$path"); done
    df -Pk "$path" | tail -n 1
  done
}
firewalls() {
  active firewalld
  # ufw's unit is active even while the firewall is off.
  ! grep -q '^ENABLED=yes' /etc/ufw/ufw.conf || active ufw
}
# Virtual machines may be clones with one machine-id, and containers share a boot_id.
identity() { cat /proc/sys/kernel/random/boot_id && readlink /proc/self/ns/net; }
# /proc does not tell a link's primary address from its others. This sends nothing.
sources() { ip -4 route get 192.0.2.1; ip -6 route get 2001:db8::1; }

section clock date +%s
section os cat /usr/lib/os-release /etc/os-release
section machine uname -m
section hostname uname -n
section identity identity
section present present /run/systemd/system /sys/fs/cgroup/cgroup.controllers
section absent absent tar find xargs findmnt mount
section uid-map cat /proc/self/uid_map
section limits grep '^Max open files' /proc/1/limits
section cpus grep -c '^processor' /proc/cpuinfo
section memory grep '^MemTotal' /proc/meminfo
section disk free_space /opt/slipway /var/lib/containerd
section selinux cat /sys/fs/selinux/enforce
section firewalls firewalls
section resolvers grep '^nameserver' /etc/resolv.conf
section upstream present /run/systemd/resolve/resolv.conf /run/NetworkManager/no-stub-resolv.conf
section trie cat /proc/net/fib_trie
section routes cat /proc/net/route
section addresses6 cat /proc/net/if_inet6
section sources sources
section tcp grep -h ' 0A ' /proc/net/tcp /proc/net/tcp6
section udp grep -h ' 07 ' /proc/net/udp /proc/net/udp6
section running grep -hxE 'containerd|kubelet|crio' /proc/[0-9]*/comm
section leftovers present /etc/kubernetes/kubelet.conf /etc/kubernetes/pki /etc/kubernetes/manifests/* \
  /var/lib/kubelet/config.yaml /var/lib/kubelet/pki /var/lib/kubelet/pods /var/lib/etcd/member /var/lib/containerd/io.*.bolt \
  /etc/systemd/system/kubelet.service.d/*.conf /usr/lib/systemd/system/kubelet.service.d/*.conf \
  /lib/systemd/system/kubelet.service.d/*.conf /opt/slipway/*
section cni present /etc/cni/net.d/*.conf /etc/cni/net.d/*.conflist /etc/cni/net.d/*.json
section owner cat /opt/slipway/owner
section end true
