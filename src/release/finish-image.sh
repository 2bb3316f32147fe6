#!/bin/sh
# Does for a tree of unpacked Debian packages what their install scripts would, and takes out what a node must not run.
# Usage: finish-image.sh ROOT
set -eu
umask 022
cd "$1"

chmod 755 .
mkdir -p dev proc sys run tmp host opt/slipway usr/local/bin usr/local/sbin var/log var/tmp etc/ssl/certs
# kubeadm mounts a host's own into the control plane's pods, where this tree is read-only.
mkdir -p usr/local/share/ca-certificates
chmod 1777 tmp var/tmp
rm -rf var/run var/lock
ln -s /run var/run
ln -s /run/lock var/lock

cp usr/share/base-passwd/passwd.master etc/passwd
cp usr/share/base-passwd/group.master etc/group
cp usr/share/libc-bin/nsswitch.conf usr/share/base-files/profile etc/
cat usr/share/ca-certificates/mozilla/*.crt >etc/ssl/certs/ca-certificates.crt
: >etc/machine-id
ln -sf mawk usr/bin/awk
# With ip6tables there too, the kubelet and kube-proxy would do all their work twice on an IPv4 node.
for suffix in '' -save -restore; do ln -sf xtables-nft-multi "usr/sbin/iptables$suffix"; done
for tool in less more vi nslookup ping wget nc; do
  [ -e "usr/bin/$tool" ] || ln -s busybox "usr/bin/$tool"
done
# For a host that cannot run the program to ask it.
usr/bin/busybox --list >usr/share/busybox-applets

rm -rf usr/share/locale usr/share/man usr/share/info usr/share/lintian
# keepalived links to Perl's library for SNMP, but never runs it.
rm -rf usr/share/perl usr/lib/*/perl usr/lib/*/perl-base usr/bin/perl* usr/share/snmp
find usr/share/doc -type f ! -name copyright -delete
rm -f usr/bin/containerd-shim usr/bin/containerd-shim-runc-v1 usr/bin/containerd-stress
# No file that the host can see may raise anyone's rights.
find . -type f -perm /6000 -exec chmod a-s {} +

# A node boots to its journal and the units that slipway installs. The rest sets up hardware, logins and the kernel.
cd usr/lib/systemd
rm -rf system-generators system/*.wants system/etcd.service system/containerd.service system/haproxy.service \
  system/docker-registry.service system/keepalived*.service
rm -f system/systemd-sysctl.service system/systemd-binfmt.service system/systemd-modules-load.service system/tmp.mount
mkdir system/sysinit.target.wants
ln -s ../systemd-journald.service system/sysinit.target.wants/
ln -sf multi-user.target system/default.target
mkdir -p journald.conf.d
printf '[Journal]\nStorage=persistent\nSystemMaxUse=64M\nReadKMsg=no\nAudit=\n' >journald.conf.d/slipway.conf
