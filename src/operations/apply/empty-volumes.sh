#!/bin/sh
# Makes those of the folders that are missing, as the agent would, and prints them.
# Usage: empty-volumes.sh [FOLDER]...
set -eu
for folder; do
  [ ! -d "$folder" ] || continue
  mkdir -p "$folder"
  chmod 777 "$folder"
  echo "$folder"
done
