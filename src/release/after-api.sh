#!/bin/bash
# Stands in for the program of the same name, and starts it once this node's API server has made its roles.
# Started sooner, it would be refused and back off for seconds. After 300 tries it starts regardless.
PATH=${PATH#*:}

# /version answers 403 until then; 401 if the server refuses all anonymous requests.
exec 3< <(exec curl --silent --insecure --noproxy '*' --max-time 10 --rate 10/s --output /dev/null \
  --write-out '%{stderr}%{http_code}\n' 'https://127.0.0.1:6443/version?try=[1-300]' 2>&1)
grep -qE '^(200|401)' <&3
kill $! 2>/dev/null
wait $!
exec "${0##*/}" "$@" 3<&-
