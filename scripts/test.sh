#!/bin/sh
# Installs, builds and fetches what is missing, lints, and runs the tests. Arguments go to vitest.
set -eu
cd "$(dirname "$0")/.."
scripts/lint.sh
# Never from the real upstream servers, nor into an engine of this machine's.
fetch() { SLIPWAY_SOURCE=packages ./slipway fetch --provider embedded "$@"; }
fetch
fetch --kubernetes 1.29
fetch --kubernetes 1.33
exec node_modules/.bin/vitest run --project unit --project cluster "$@"
