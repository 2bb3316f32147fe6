#!/bin/sh
# Makes the node image's programs run on a machine that has a system of its own, whatever its C library.
# Safe to run again. It writes only below /opt/slipway.
set -eu
umask 022
system=/opt/slipway/system tools=/opt/slipway/bin
[ ! -d $tools ] || exit 0
export LC_ALL=C
triplet=$(uname -m)-linux-gnu
libraries=$system/usr/lib/$triplet
rm -rf $tools.partial
mkdir -p $tools.partial/cni $tools.partial/wrapped
cd $tools.partial

# A sed command that replaces one path by another, with slashes in front to make it as long.
# So nothing in a program moves. patchelf, which does move things, breaks some Go programs.
replacing() {
  new=$2
  while [ ${#new} -lt ${#1} ]; do new=/$new; done
  echo "s|$1|$new|g"
}

# A loader that finds our libraries and no others, unasked: LD_LIBRARY_PATH would reach the host's programs too.
case $triplet in x86_64-*) loader=/lib64/ld-linux-x86-64.so.2 ;; *) loader=/lib/ld-linux-aarch64.so.1 ;; esac
ln -s "$libraries" lib
sed -e "$(replacing "/lib/$triplet/" $tools/lib/)" -e "$(replacing /etc/ld.so.cache /nonexistent)" "lib/${loader##*/}" >ld.so
chmod 755 ld.so

# Copies, as pods run the originals. Wrappers would not do, since runc and the shim start themselves again.
relocate() {
  for program; do
    sed "$(replacing $loader $tools/ld.so)" "$program" >"${program##*/}"
    chmod 755 "${program##*/}"
  done
}
wrap() { printf '#!/bin/sh\n%s "$@"\n' "$2" >"$1" && chmod 755 "$1"; }

(cd cni && relocate $system/usr/lib/cni/*)
(cd wrapped && relocate $system/usr/sbin/xtables-nft-multi $system/usr/bin/node $system/usr/bin/unshare)
for name in containerd containerd-shim-runc-v2 ctr etcdctl etcdutl curl ip ss; do relocate $system/usr/bin/$name; done
for name in runc nft conntrack ipset sysctl keepalived; do relocate $system/usr/sbin/$name; done
# Debian's keepalived will not start without this file.
options=/etc/keepalived/keepalived.config-opts
cp $system$options keepalived.options
sed -i "$(replacing $options $tools/keepalived.options)" keepalived
ln -s $system/usr/bin/busybox nslookup
for name in iptables iptables-save iptables-restore ip6tables ip6tables-save ip6tables-restore; do
  wrap $name "XTABLES_LIBDIR=$libraries/xtables exec $tools/wrapped/xtables-nft-multi $name"
  ln -sf xtables-nft-multi $system/usr/sbin/$name
done
# Debian's Node.js looks for some of its own modules in /usr/share.
wrap node "exec $tools/wrapped/unshare --mount --propagation slave sh -c \
'mount --bind $system/usr/share /usr/share && exec $tools/wrapped/node \"\$@\"' node"

# SELinux lets systemd start only what is labelled as a program.
if selinuxenabled 2>/dev/null; then chcon -R -t bin_t . /opt/slipway/[0-9]*/bin; fi
mv $tools.partial $tools
