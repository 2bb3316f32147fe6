apiVersion: v1
kind: PersistentVolumeClaim
metadata: { name: pages }
spec:
  accessModes: [ReadWriteOnce]
  resources: { requests: { storage: 1Mi } }
---
apiVersion: v1
kind: Service
metadata: { name: site }
spec:
  selector: { app: site }
  ports: [{ port: 80, targetPort: 8080 }]
---
apiVersion: v1
kind: Pod
metadata: { name: site, labels: { app: site } }
spec:
  volumes: [{ name: pages, persistentVolumeClaim: { claimName: pages } }]
  containers:
    - name: site
      image: localhost/slipway/busybox:1
      command: [httpd, -f, -p, "8080", -h, /pages]
      volumeMounts: [{ name: pages, mountPath: /pages }]
---
apiVersion: v1
kind: Pod
metadata: { name: reader }
spec:
  affinity:
    podAntiAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
        - weight: 100
          podAffinityTerm: { topologyKey: kubernetes.io/hostname, labelSelector: { matchLabels: { app: site } } }
  containers:
    - name: reader
      image: localhost/slipway/busybox:1
      command: [sh, -c, "until timeout 0.3 wget -qO- http://site 2>/dev/null; do sleep 0.05; done; exec sleep 3600"]
