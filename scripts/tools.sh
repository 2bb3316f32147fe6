#!/bin/sh
# Puts the programs that only the tests and linters need into .tools/. With the argument `bicep` or `moto`, that too.
set -eu
cd "$(dirname "$0")/.."

if [ ! -x .tools/bin/helm ] || [ ! -x .tools/bin/shellcheck ]; then
  rm -rf .tools
  MAMBA_REGISTER_ENVS=false micromamba create --yes --quiet --prefix "$PWD/.tools" \
    --override-channels --channel conda-forge kubernetes-helm shellcheck
fi

# Unpacked from Debian's package, with package lists of its own, so that nothing of the system's changes.
if [ ! -x .tools/bin/ignition-validate ]; then
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  mkdir -p "$work/lists/partial"
  apt() { (cd "$work" && apt-get -qq -o Dir::State::Lists="$work/lists" -o Dir::Cache="$work" -o APT::Sandbox::User=root "$@"); }
  apt update
  apt download ignition
  dpkg-deb --fsys-tarfile "$work"/ignition_*.deb | tar -xf - -C .tools --strip-components=2 ./usr/bin/ignition-validate
fi

# Google's definitions of its APIs, which come with its Python client. Nothing else of that is kept.
if [ ! -f .tools/google/iam.v1.json ]; then
  rm -rf .tools/google
  MAMBA_REGISTER_ENVS=false micromamba create --yes --quiet --no-deps --prefix "$PWD/.tools/google/client" \
    --override-channels --channel conda-forge google-api-python-client
  for api in cloudresourcemanager compute dns iam; do
    find .tools/google/client -name "$api.v1.json" -exec cp {} .tools/google/ \;
  done
  rm -rf .tools/google/client
fi

# 700 MB that only a long test needs. By itself it would get a newer .NET than it runs on.
if [ "${1:-}" = bicep ] && [ ! -x .tools/bicep/bin/bicep ]; then
  rm -rf .tools/bicep
  MAMBA_REGISTER_ENVS=false micromamba create --yes --quiet --prefix "$PWD/.tools/bicep" \
    --override-channels --channel conda-forge bicep dotnet-runtime=8
fi

# The simulated AWS, for long tests. Its records are read from moto's own objects, so the version is fixed.
if [ "${1:-}" = moto ] && [ ! -x .tools/moto/bin/moto_server ]; then
  rm -rf .tools/moto
  MAMBA_REGISTER_ENVS=false micromamba create --yes --quiet --prefix "$PWD/.tools/moto" \
    --override-channels --channel conda-forge moto=5.1.22 flask flask-cors python=3.12
fi

# A simulated BMC and the clients of BMCs, for long tests. Each runs through a script that names its libraries.
if [ "${1:-}" = bmc ] && [ ! -d .tools/bmc/bin ]; then
  bmc=$PWD/.tools/bmc
  rm -rf "$bmc"
  mkdir -p "$bmc/debs/lists/partial" "$bmc/scripts"
  bmc_apt() { (cd "$bmc/debs" && apt-get -qq -o Dir::State::Lists="$PWD/lists" -o Dir::Cache="$PWD" -o APT::Sandbox::User=root "$@"); }
  bmc_apt update
  bmc_apt install --download-only --reinstall --no-install-recommends --yes -o Debug::NoLocking=1 \
    openipmi ipmitool redfishtool python3-sushy
  for deb in "$bmc"/debs/archives/*.deb; do dpkg-deb --extract "$deb" "$bmc"; done
  # shellcheck disable=SC2016
  for program in ipmi_sim:'"$usr/bin/ipmi_sim"' ipmitool:'"$usr/bin/ipmitool"' python:/usr/bin/python3 \
    redfishtool:'/usr/bin/python3 "$usr/bin/redfishtool"'; do
    printf '#!/bin/sh\nusr=${0%%/*}/../usr\nLD_LIBRARY_PATH=$usr/lib/%s-linux-gnu PYTHONPATH=$usr/lib/python3/dist-packages exec %s "$@"\n' \
      "$(uname -m)" "${program#*:}" >"$bmc/scripts/${program%%:*}"
  done
  chmod +x "$bmc"/scripts/*
  rm -r "$bmc/debs"
  mv "$bmc/scripts" "$bmc/bin"
fi
