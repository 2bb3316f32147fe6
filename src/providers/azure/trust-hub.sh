#!/bin/sh
# Has the system trust the authorities that Azure Stack Hub gives every machine. That file may hold keys too.
set -eu
given=/var/lib/waagent/Certificates.pem
# The guest agent fetches it while cloud-init runs.
for _ in $(seq 30); do
  if [ -s $given ] || [ ! -d /var/lib/waagent ]; then break; fi
  sleep 1
done
[ -s $given ] || exit 0
mkdir -p /usr/local/share/ca-certificates
sed -n '/-BEGIN CERTIFICATE-/,/-END CERTIFICATE-/p' $given >/usr/local/share/ca-certificates/azure-stack-hub.crt
update-ca-certificates
