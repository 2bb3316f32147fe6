#!/bin/sh
# Lets kubeadm itself write what `kubeadm join` reads from a cluster.
# Usage: publish.sh KUBEADM_CONFIG
set -eu
kubeadm init phase upload-config all --config "$1"
kubeadm init phase bootstrap-token --config "$1" --skip-token-print
