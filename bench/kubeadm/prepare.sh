#!/bin/sh
# Gives a node all that "kubeadm upgrade" expects to find, before the clock starts. The images come on standard input.
# Usage: prepare.sh OLD NEW
set -eu
old=$1 new=$2 patches=/etc/kubernetes/bench-patches socket=unix:///run/containerd/containerd.sock

ln -sfn "/opt/slipway/shared/$new" "/opt/slipway/$new"
ctr -n k8s.io images import - >/dev/null

# The static pods mount the node's programs.
mkdir -p $patches
for patch in /etc/kubernetes/slipway/patches/kube-*; do
  [ ! -e "$patch" ] || sed "s|/$old|/$new|g" "$patch" >"$patches/${patch##*/}"
done
# kubeadm writes the kubelet's config anew, and would drop the node's serving certificate.
cat >"$patches/kubeletconfiguration+merge.yaml" <<PATCH
serverTLSBootstrap: false
tlsCertFile: /var/lib/kubelet/pki/kubelet.crt
tlsPrivateKeyFile: /var/lib/kubelet/pki/kubelet.key
PATCH

# What a node that kubeadm had made would have.
echo "KUBELET_KUBEADM_ARGS=\"--container-runtime-endpoint=$socket\"" >/var/lib/kubelet/kubeadm-flags.env
kubectl --kubeconfig /etc/kubernetes/kubelet.conf annotate node "$(hostname)" "kubeadm.alpha.kubernetes.io/cri-socket=$socket"

# Read once, the programs are in the page cache.
cat "/opt/slipway/$new/bin/"* >/dev/null
