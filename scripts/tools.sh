#!/bin/sh
# Puts the programs that only the tests and linters need into .tools/. An argument, such as `moto`, adds a larger one.
set -eu
cd "$(dirname "$0")/.."

if [ ! -x .tools/bin/helm ] || [ ! -x .tools/bin/shellcheck ]; then
  rm -rf .tools
  MAMBA_REGISTER_ENVS=false micromamba create --yes --quiet --prefix "$PWD/.tools" \
    --override-channels --channel conda-forge kubernetes-helm shellcheck
fi

# Unpacked from Debian's packages, with package lists of its own, so that nothing of the system's changes.
if [ ! -x .tools/bin/ignition-validate ] || [ ! -x .tools/bin/isoinfo ]; then
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  mkdir -p "$work/lists/partial"
  apt() { (cd "$work" && apt-get -qq -o Dir::State::Lists="$work/lists" -o Dir::Cache="$work" -o APT::Sandbox::User=root "$@"); }
  apt update
  apt download ignition genisoimage
  dpkg-deb --fsys-tarfile "$work"/ignition_*.deb | tar -xf - -C .tools --strip-components=2 ./usr/bin/ignition-validate
  dpkg-deb --fsys-tarfile "$work"/genisoimage_*.deb | tar -xf - -C .tools --strip-components=2 ./usr/bin/isoinfo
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

# The simulated vCenter, for long tests: govmomi's, with a main of our own. Go is unpacked, not installed.
if [ "${1:-}" = vcsim ] && [ ! -d .tools/vcsim/usr ]; then
  rm -rf .tools/vcsim
  mkdir -p .tools/vcsim/debs/lists/partial
  (
    cd .tools/vcsim/debs
    set -- -qq -o Dir::State::Lists="$PWD/lists" -o Dir::Cache="$PWD" -o APT::Sandbox::User=root
    apt-get "$@" update
    apt-get "$@" download golang-1.19-go golang-1.19-src golang-github-vmware-govmomi-dev golang-github-google-uuid-dev
    for package in *.deb; do dpkg-deb -x "$package" .; done
    mv usr ..
  )
  rm -rf .tools/vcsim/debs
fi
if [ "${1:-}" = vcsim ]; then
  go=$PWD/.tools/vcsim
  if [ ! -x "$go/vcsim" ] || [ -n "$(find test/support/vsphere/vcsim -newer "$go/vcsim")" ]; then
    rm -f "$go/vcsim"
    # Without optimisation, govmomi's generated types compile in a fraction of the time.
    GOROOT=$go/usr/lib/go-1.19 GOPATH=$go/usr/share/gocode GOCACHE=$go/cache GO111MODULE=off GOPROXY=off CGO_ENABLED=0 \
      "$go/usr/lib/go-1.19/bin/go" build -trimpath -gcflags='github.com/...=-N -l' -ldflags=-w -o "$go/vcsim" \
      test/support/vsphere/vcsim/*.go
  fi
fi
