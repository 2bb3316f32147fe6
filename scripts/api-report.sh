#!/bin/sh
# Checks the types, and fails if the public API is not as docs/slipway.api.md says. With --local, rewrites that file.
set -eu
cd "$(dirname "$0")/.."
rm -rf .tools/types
node_modules/.bin/tsc --outDir .tools/types
node_modules/.bin/api-extractor run "$@" ||
  { echo "If the public API was meant to change, run: npm run api-report" >&2; exit 1; }
