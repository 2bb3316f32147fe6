#!/bin/sh
# Asks the cluster which bundle it now has for a pool's machine, and goes on as any machine that boots by itself.
# So the machine's user data names no version, and need not change with one.
# Usage: pool-boot.sh PLAN URL_OF_THE_CONFIG_MAP FIRST_BOOT_SCRIPT
set -eu

# cloud-init runs on Python, so every such machine has that.
BUNDLE_SHA256=$(python3 -c 'import json, ssl, sys, time, urllib.request as web
plan, said = json.load(open(sys.argv[1])), None
cluster = web.build_opener(web.ProxyHandler({}), web.HTTPSHandler(context=ssl.create_default_context(cadata=plan["caPem"])))
question = web.Request(sys.argv[2], headers={"Authorization": "Bearer " + plan["token"]})
while True:
    try:
        print(json.load(cluster.open(question, timeout=10))["data"]["sha256"])
        break
    except Exception as error:
        if str(error) != said: print("waiting for the cluster:", error, file=sys.stderr, flush=True)
        said = str(error)
        time.sleep(3)' "$1" "$2")
export BUNDLE_SHA256 BUNDLE_MAY_CHANGE=yes
exec sh "$3"
