# yaml-language-server: $schema=../schema/cluster.v1.json
# Three control planes in three zones of public Azure, and a scale set. AZURE_SUBSCRIPTION_ID names the subscription.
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
