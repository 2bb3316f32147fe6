#!/bin/sh
# npm runs this after `npm install` in a checkout, before it packs, and in its own clone of a git URL.
set -eu
cd "$(dirname "$0")/.."

# For `npm install --global GIT_URL`, npm first "installs" its clone globally too: as a link, and with no
# dependencies. The link would dangle once the clone is gone, with the real package unpacked behind it.
if [ "${npm_config_global:-}" = true ]; then
  link=${npm_config_global_prefix:-$npm_config_prefix}/lib/node_modules/slipway
  case $(pwd -P) in
    */git-clone*) if [ "$(readlink -f "$link")" = "$(pwd -P)" ]; then rm "$link" && mkdir "$link"; fi ;;
  esac
fi
[ -d node_modules/esbuild ] || scripts/refresh.sh
node scripts/build.mjs --types
