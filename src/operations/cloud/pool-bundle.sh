#!/bin/sh
# Prints the mark of the bundle that this control plane has, or takes another from standard input.
# Usage: pool-bundle.sh show | take KEY SHA256
set -eu
bundle=/var/lib/slipway/bundle.tar

if [ "$1" = show ]; then
  [ ! -e $bundle.mark ] || cat $bundle.mark
  exit
fi
mkdir -p /var/lib/slipway
cat >$bundle.partial
[ "$(sha256sum <$bundle.partial)" = "$3  -" ] || { echo "the bundle came damaged" >&2; exit 1; }
rm -f $bundle.mark
# The program that serves it.
tar -xmf $bundle.partial -C /opt/slipway boot
mv $bundle.partial $bundle
sync -f $bundle
echo "$2 $3" >$bundle.mark
