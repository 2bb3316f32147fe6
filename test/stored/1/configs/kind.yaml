kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
name: shop
networking: { podSubnet: 10.60.0.0/16, kubeProxyMode: nftables }
nodes:
  - role: control-plane
    extraPortMappings: [{ containerPort: 30080, hostPort: 8080, listenAddress: 127.0.0.1 }]
  - role: worker
    labels: { tier: web }
