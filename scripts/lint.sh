#!/bin/sh
# Style, types, the public API, the direction of imports, and shell scripts.
set -eu
cd "$(dirname "$0")/.."
scripts/refresh.sh
scripts/tools.sh
PATH=$PWD/node_modules/.bin:$PWD/.tools/bin:$PATH

biome ci --error-on-warnings .
scripts/api-report.sh
depcruise src
find src scripts test bench -name '*.sh' -exec shellcheck --external-sources slipway .ci/run {} +
