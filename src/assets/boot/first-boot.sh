#!/bin/sh
# Gets the bundle whose digest is BUNDLE_SHA256, unpacks it, and hands over to the program in it. Safe to run again.
# Without BUNDLE_URL, it waits for the file to appear at BUNDLE_PLACE. With BUNDLE_MAY_CHANGE, another bundle ends it.
set -eu
umask 022
bundle=/var/lib/slipway/bundle.tar home=/opt/slipway
say() { [ "$1" = "${said:-}" ] || echo "$1"; said=$1; }
is_bundle() { [ "$(sha256sum <"$1")" = "$BUNDLE_SHA256  -" ]; }
has() { command -v "$1" >/dev/null; }

# The URL may hold a credential, so it is in no argument. A cluster gives its bundle only for the digest.
download() {
  if has curl; then
    printf 'url = "%s"\nheader = "Slipway-Bundle: %s"\n' "$BUNDLE_URL" "$BUNDLE_SHA256" |
      curl --config - --globoff --fail --silent --show-error --location --connect-timeout 10 --speed-time 20 --output "$1"
  elif has wget; then
    printf '%s\n' "$BUNDLE_URL" |
      wget --input-file=- --header="Slipway-Bundle: $BUNDLE_SHA256" --quiet --tries=1 --timeout=20 --output-document="$1" ||
      { echo "wget ended with status $?"; return 1; }
  else
    python3 -c 'import os, shutil, sys, urllib.request as web
try:
    question = web.Request(os.environ["BUNDLE_URL"], headers={"Slipway-Bundle": os.environ["BUNDLE_SHA256"]})
    with open(sys.argv[1], "wb") as file: shutil.copyfileobj(web.urlopen(question, timeout=20), file)
except Exception as error: sys.exit(getattr(error, "reason", type(error).__name__))' "$1"
  fi
}

obtain() {
  if [ -f $bundle ] && [ "$(stat -Lc '%s %y' $bundle)" != "${checked:-}" ]; then
    checked=$(stat -Lc '%s %y' $bundle)
    ! is_bundle $bundle || return 0
  fi
  if [ -z "$BUNDLE_URL" ]; then
    say "waiting for the bundle to be copied to $BUNDLE_PLACE${checked:+; what is there is incomplete, or another bundle}"
  elif ! has curl && ! has wget && ! has python3; then
    say "waiting for the bundle to be copied to $bundle, as this machine has no curl, wget or python3"
  elif ! complaint=$(download $bundle.partial 2>&1); then
    say "waiting for the bundle at $BUNDLE_PLACE: $(echo "$complaint" | sed 's/ after [0-9]* ms//')"
  elif is_bundle $bundle.partial; then
    mv $bundle.partial $bundle
    return
  else
    echo "error [wrong-bundle]: $BUNDLE_PLACE is not the bundle that this boot document was made for. Trying again."
    [ -z "${BUNDLE_MAY_CHANGE:-}" ] || exit 1
    sleep 30
  fi
  return 1
}

if [ "$(cat $home/unpacked 2>/dev/null)" != "$BUNDLE_SHA256" ]; then
  [ -n "$BUNDLE_URL" ] || [ "$BUNDLE_PLACE" = $bundle ] || ln -sf "$BUNDLE_PLACE" $bundle
  until obtain; do sleep 2; done
  echo "unpacking the bundle"
  mkdir -p $home
  tar -xmf $bundle -C $home
  # Or a power cut could leave the mark and lose the files.
  sync -f $home
  echo "$BUNDLE_SHA256" >$home/unpacked
fi
sh $home/boot/resources/adapt.sh
exec env -i PATH="$PATH" $home/bin/node $home/boot/boot.mjs
