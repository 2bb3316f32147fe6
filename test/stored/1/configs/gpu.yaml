apiVersion: slipway/v1
kind: Cluster
name: gpu
pools:
  - name: worker
  - name: gpu
    devices: [{ nvidia: { taint: true } }]
    simulate: 2
