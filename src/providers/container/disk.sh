#!/bin/sh
# Runs beside a node that is stopped or frozen, with the node's volume on /var.
# For pack and save, the root is a copy of the node's, and standard input has the engine's "diff" of it.
#   pack     puts what was changed in the root into the volume, where boot-container.sh finds it
#   save     writes an archive of the volume, with those changes in it
#   restore  replaces the volume's content with such an archive
set -eu
archive() { tar --numeric-owner --xattrs --xattrs-include='*' --warning=no-file-ignored --warning=no-timestamp "$@"; }

pack_into() {
  mkdir -p "$1/.slipway-root"
  cd "$1/.slipway-root"
  grep -vE '^. /((dev|proc|run|sys|tmp|var)(/.*)?|etc/(hosts|hostname|resolv.conf|mtab))?$' >listed || true
  sed -n 's|^D /||p' listed >deleted
  sed -n 's|^[AC] /||p' listed |
    archive --create --sparse --file changes.partial --directory / --no-recursion --verbatim-files-from --files-from -
  mv changes.partial changes.tar
}

# A container that has not booted yet has its changes in the volume still.
is_packed() { [ -e /var/.slipway-root/changes.tar ]; }

case $1 in
pack) is_packed || pack_into /var ;;
save)
  set --
  if ! is_packed; then
    pack_into /tmp
    set -- --directory /tmp ./.slipway-root
  fi
  archive --create --sparse --blocking-factor 256 --directory /var . "$@"
  ;;
restore)
  find /var -mindepth 1 -delete
  archive --extract --same-permissions --blocking-factor 256 --read-full-records --directory /var
  ;;
esac
