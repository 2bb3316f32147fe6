#!/bin/sh
# Runs a command on a throw-away Debian 13 host with Docker, podman and kind, which cannot change this machine or
# send a packet out of it. Needs what the embedded provider needs. The first run downloads the host's image.
#
# Usage: test-host.sh [OPTION]... [--] COMMAND...
#   --no-docker       do not start dockerd (podman needs no daemon)
#   --user tester     run as an ordinary user in the docker group, not as root
#   --share FOLDER    show a folder at the same path, as the checkout, the cache and the current folder are
#   --env NAME=VALUE  set a variable; of the caller's, only TERM and NO_COLOR are passed on
#   --debs FOLDER     unpack the folder's Debian packages over the host, to try another version of an engine
set -eu
checkout=$(readlink -f "$(dirname "$0")/../..")
exec "$checkout/test/support/run-bundled.sh" "$checkout/test/support/test-host/main.ts" "$checkout" "$@"
