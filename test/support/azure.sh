#!/bin/sh
# Keeps a simulated Azure Stack Hub, or Azure, for as long as a command runs on this machine. That command finds
# on-operator and on-HOSTNAME on its PATH, which run a command there, and in $CLOUD the folder that the operator
# starts in, with requests.jsonl. If it fails, the cloud's evidence is printed.
# Usage: azure.sh [--public] [--adfs] [--inside] [--share FOLDER]... [-- COMMAND...]
exec "$(dirname "$0")/run-bundled.sh" "$(dirname "$0")/azure/by-hand.ts" "$@"
