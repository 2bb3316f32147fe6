apiVersion: slipway/v1
kind: Cluster
name: rack
provider:
  baremetal:
    osImage:
      url: https://images.example.com/debian-13-generic-amd64.raw
      sha256: 0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
    hosts:
      - name: rack-1
        role: control-plane
        bmc: { address: redfish-virtualmedia://198.51.100.11/redfish/v1/Systems/1 }
        bootMACAddress: 02:00:00:00:00:11
        rootDeviceHints: { deviceName: /dev/sda }
        network: { addresses: [192.0.2.11/24], gateway: 192.0.2.1, nameservers: [192.0.2.1] }
      - name: rack-2
        role: control-plane
        bmc: { address: redfish-virtualmedia://198.51.100.12/redfish/v1/Systems/1 }
        bootMACAddress: 02:00:00:00:00:12
        rootDeviceHints: { deviceName: /dev/sda }
        network: { addresses: [192.0.2.12/24], gateway: 192.0.2.1, nameservers: [192.0.2.1] }
      - name: rack-3
        role: control-plane
        bmc: { address: redfish-virtualmedia://198.51.100.13/redfish/v1/Systems/1 }
        bootMACAddress: 02:00:00:00:00:13
        rootDeviceHints: { deviceName: /dev/sda }
        network: { addresses: [192.0.2.13/24], gateway: 192.0.2.1, nameservers: [192.0.2.1] }
      - name: rack-4
        role: worker
        bmc: { address: ipmi://198.51.100.14, username: ADMIN, passwordVariable: OLD_BMC_PASSWORD }
        bootMACAddress: 02:00:00:00:00:14
        bootMode: legacy
        rootDeviceHints: { rotational: false, minSizeGigabytes: 200 }
        networkConfig:
          interfaces:
            - name: bond0
              type: bond
              link-aggregation: { mode: active-backup, port: [eno1, eno2] }
              ipv4: { address: [{ ip: 192.0.2.14, prefix-length: 24 }] }
          routes:
            config: [{ destination: 0.0.0.0/0, next-hop-address: 192.0.2.1, next-hop-interface: bond0 }]
          dns-resolver:
            config: { server: [192.0.2.1] }
      - name: rack-5
        role: worker
        bootMACAddress: 02:00:00:00:00:15
pools:
  - { name: worker, count: 1 }
networking:
  machineSubnets: [192.0.2.0/24]
  apiServer: { virtualAddress: 192.0.2.100 }
  ingress: { virtualAddresses: [192.0.2.101] }
