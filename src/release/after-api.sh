#!/bin/bash
# Stands in for the program of the same name, and starts it once this node's API server has made its roles.
# Started sooner, it would be refused and back off for seconds. After 300 tries it starts regardless.
PATH=${PATH#*:}

# Prints the statuses that a path gives, up to the first that says yes. 401 is that of a server with no anonymous requests.
poll() {
  exec 3< <(exec curl --silent --insecure --noproxy '*' --max-time 10 --rate "$2/s" --output /dev/null \
    --write-out '%{stderr}%{http_code}\n' "https://127.0.0.1:6443/$1?try=[1-300]" 2>&1)
  sed -E '/^(200|401)/q' <&3
  kill $! 2>/dev/null
  wait $!
}

# /version answers 403 until then. With the roles of an earlier start it answers too soon, as the controller manager
# gives up on a server that is not healthy within 10 s.
[[ $(poll version 10) == *403* ]] || poll healthz 3 >/dev/null
exec "${0##*/}" "$@"
