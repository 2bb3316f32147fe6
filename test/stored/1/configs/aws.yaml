apiVersion: slipway/v1
kind: Cluster
name: shop
provider:
  aws:
    region: eu-west-1
    baseDomain: example.com
    tags: { team: web }
controlPlane:
  count: 3
pools:
  - name: web
    count: 2
    machine: { type: m6i.xlarge, rootVolume: { sizeGB: 100 }, spot: {} }
