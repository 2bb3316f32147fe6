apiVersion: slipway/v1
kind: Cluster
name: tuned
kubernetes: "1.34"
networking:
  kubeProxy: nftables
  podSubnet: 10.50.0.0/16
featureGates:
  ImageVolume: true
flags:
  apiServer:
    event-ttl: 30m
  scheduler:
    v: 2
kubeadmPatches:
  - kind: KubeletConfiguration
    maxPods: 60
pools:
  - name: small
    kubeadmPatches:
      - |
        kind: KubeletConfiguration
        maxPods: 20
containerdPatches:
  - |
    [plugins."io.containerd.grpc.v1.cri"]
      max_concurrent_downloads = 6
manifests:
  - apiVersion: v1
    kind: Namespace
    metadata:
      name: team
