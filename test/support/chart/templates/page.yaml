apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    matchLabels: { app: {{ .Release.Name | quote }} }
  template:
    metadata:
      labels: { app: {{ .Release.Name | quote }} }
    spec:
      containers:
        - name: page
          image: localhost/slipway/busybox:1
          command: [sh, -c, 'echo "$0" >/tmp/index.html; exec httpd -f -p 8080 -h /tmp', {{ .Values.text | quote }}]
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
spec:
  selector: { app: {{ .Release.Name | quote }} }
  ports: [{ port: 80, targetPort: 8080 }]
