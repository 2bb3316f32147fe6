apiVersion: slipway/v1
kind: Cluster
name: plant
provider:
  vsphere:
    server: vcenter.example.com
    user: slipway@vsphere.local
    template: ubuntu-24.04
    diskType: thin
    failureDomains:
      - &hall
        name: hall-a
        region: north
        zone: hall-a
        datacenter: North
        computeCluster: Hall A
        datastore: shared
        networks: [VM Network]
      - { <<: *hall, name: hall-b, zone: hall-b, computeCluster: Hall B }
      - { <<: *hall, name: hall-c, zone: hall-c, computeCluster: Hall C }
    hosts:
      - role: control-plane
        network: { addresses: [192.0.2.11/24], gateway: 192.0.2.1, nameservers: [192.0.2.1] }
      - role: control-plane
        network: { addresses: [192.0.2.12/24], gateway: 192.0.2.1, nameservers: [192.0.2.1] }
      - role: control-plane
        network: { addresses: [192.0.2.13/24], gateway: 192.0.2.1, nameservers: [192.0.2.1] }
pools:
  - name: line
    count: 2
    machine:
      cpus: 8
      memoryMB: 16384
      dataDisks: [{ name: scratch, sizeGB: 200 }]
      zones: [hall-a, hall-b]
networking:
  machineSubnets: [192.0.2.0/24]
  apiServer: { virtualAddress: 192.0.2.100 }
  ingress: { virtualAddresses: [192.0.2.101] }
