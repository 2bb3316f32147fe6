apiVersion: slipway/v1
kind: Cluster
name: shop
provider:
  gcp:
    project: my-project
    region: europe-west4
    baseDomain: example.com
    labels: { team: web }
controlPlane:
  count: 3
pools:
  - name: web
    count: 2
    machine: { type: n2-standard-4, osDisk: { sizeGB: 100 }, spot: true }
