apiVersion: slipway/v1
kind: Cluster
name: shop
provider:
  azure:
    location: westeurope
    identity: { managed: true }
controlPlane:
  count: 3
  machine: { size: Standard_D2s_v3, zones: [1, 2, 3], etcdDisk: { sizeGB: 64 } }
pools:
  - name: web
    count: 2
    machine: { size: Standard_D4s_v3, set: scaleSet, zones: [1, 2, 3] }
