#!/bin/sh
# Fails, with its last words, if the kubelet has ended three times since it was last started by hand.
set -eu
[ "$(systemctl show kubelet --property NRestarts --value)" -ge 3 ] || exit 0
echo "it keeps ending. Its last words: $(journalctl --identifier kubelet --lines 3 --output cat --no-pager)" >&2
exit 1
