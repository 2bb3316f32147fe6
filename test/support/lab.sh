#!/bin/sh
# Runs a throw-away script, which may lie anywhere and import lab.ts and user.ts. Its labs end when it does.
# Usage: lab.sh SCRIPT.ts [ARGUMENT]...
exec "$(dirname "$0")/run-bundled.sh" "$@"
