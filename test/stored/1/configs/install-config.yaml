apiVersion: v1
baseDomain: example.test
metadata: { name: site }
controlPlane: { name: master, replicas: 3 }
compute: [{ name: worker, replicas: 2 }]
networking:
  clusterNetwork: [{ cidr: 10.128.0.0/14, hostPrefix: 23 }]
  serviceNetwork: [172.30.0.0/16]
  machineNetwork: [{ cidr: 192.0.2.0/24 }]
platform: { none: {} }
