# yaml-language-server: $schema=../schema/cluster.v1.json
# One node that sees this folder and publishes two NodePorts on the host.
apiVersion: slipway/v1
kind: Cluster
name: dev
controlPlane:
  ports:
    - nodePort: 30080
      hostPort: 8080
    # With no hostPort, any free port is taken.
    - nodePort: 30053
      protocol: UDP
  mounts:
    - hostPath: .
      nodePath: /mnt/examples
      readOnly: true
