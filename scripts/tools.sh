#!/bin/sh
# Puts the programs that only the tests and linters need into .tools/.
set -eu
cd "$(dirname "$0")/.."
[ -x .tools/bin/helm ] && [ -x .tools/bin/shellcheck ] && exit
rm -rf .tools
MAMBA_REGISTER_ENVS=false micromamba create --yes --quiet --prefix "$PWD/.tools" \
  --override-channels --channel conda-forge kubernetes-helm shellcheck
