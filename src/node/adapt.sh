#!/bin/sh
# Makes the node image's programs run on a machine that has a system of its own, whatever its C library.
# Safe to run again. It writes only below /opt/slipway.
set -eu
umask 022
system=/opt/slipway/system tools=/opt/slipway/bin
[ ! -d $tools ] || exit 0
libraries=$system/usr/lib/$(uname -m)-linux-gnu
loader=$(find "$libraries" -maxdepth 1 -name 'ld-linux-*')
rm -rf $tools.partial
mkdir -p $tools.partial/cni $tools.partial/wrapped
cd $tools.partial

# Copies, as pods run the originals. A wrapper would not do, since runc and the shim start themselves again.
# DT_RPATH, unlike DT_RUNPATH, also holds for the libraries' libraries.
patchelf() { "$loader" --library-path "$libraries" $system/usr/bin/patchelf "$@"; }
relocate() {
  for program; do
    if patchelf --print-interpreter "$program" >/dev/null 2>&1; then
      patchelf --set-interpreter "$loader" --force-rpath --set-rpath "$libraries" --output "${program##*/}" "$program"
      chmod 755 "${program##*/}"
    else
      ln -s "$program" .
    fi
  done
}
wrap() { printf '#!/bin/sh\n%s "$@"\n' "$2" >"$1" && chmod 755 "$1"; }

(cd cni && relocate $system/usr/lib/cni/*)
(cd wrapped && relocate $system/usr/sbin/xtables-nft-multi $system/usr/bin/node $system/usr/bin/unshare)
for name in containerd containerd-shim-runc-v2 ctr etcdctl etcdutl curl ip ss; do relocate $system/usr/bin/$name; done
for name in runc nft conntrack ipset sysctl keepalived; do relocate $system/usr/sbin/$name; done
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
