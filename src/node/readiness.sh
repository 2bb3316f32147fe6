#!/bin/sh
# Answers a balancer's probe, as a CGI program: whether this machine's API server is ready.
if sh /opt/slipway/scripts/api-ready.sh; then status='200 OK'; else status='503 Service Unavailable'; fi
printf 'Status: %s\r\nContent-Length: 0\r\n\r\n' "$status"
