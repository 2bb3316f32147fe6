apiVersion: slipway/v1
kind: Cluster
name: ha
kubernetes: "1.34"
controlPlane:
  count: 3
pools:
  - name: web
    count: 2
    labels:
      tier: web
  - name: batch
    labels:
      tier: batch
    taints:
      - dedicated=batch:NoSchedule
    resources:
      cpus: 1.5
      memory: 1Gi
