#!/bin/sh
# Has kubeadm put the cluster's keys, encrypted and for two hours, where a joining control plane finds them.
# Usage: upload-keys.sh KUBEADM_CONFIG
set -eu
kubeadm init phase upload-certs --upload-certs --skip-certificate-key-print --config "$1"
