#!/bin/sh
# Runs a TypeScript program that uses slipway's sources, which Node.js 20 cannot do by itself.
# Usage: run-bundled.sh PROGRAM.ts [ARGUMENT]...
set -eu
checkout=$(readlink -f "$(dirname "$0")/../..")
"$checkout/scripts/refresh.sh" </dev/null >&2

# The provider looks for its scripts beside the bundle that holds it.
built=$checkout/node_modules/.cache/bundled-$(echo "$checkout" | cksum | cut -d' ' -f1)
mkdir -p "$built"
[ -L "$built/resources" ] || ln -sfn "$checkout/dist/resources" "$built/resources"
"$checkout/node_modules/.bin/esbuild" "$1" --outfile="$built/$$.mjs" --alias:vitest="$checkout/test/support/lab/no-vitest.ts" \
  --bundle --platform=node --format=esm --target=node20 --packages=external --log-level=warning </dev/null
program=$built/$(readlink -f "$1" | cksum | cut -d' ' -f1).mjs
mv "$built/$$.mjs" "$program"
shift
SLIPWAY_TEST_CHECKOUT=$checkout exec node "$program" "$@"
