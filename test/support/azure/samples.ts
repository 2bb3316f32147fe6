// Small resources that both clouds accept, for tests that need something to be there.
const sshKey = `ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI${'A'.repeat(43)}`;

/** Makes a group with a network in it. A `path` is such as `Compute/disks/NAME`. */
export async function sampleGroup(cloud, name = 'sample', subnet = {}) {
  const { location } = cloud;
  const { id } = await cloud.arm('PUT', `/resourceGroups/${name}`, { location });
  const idOf = (path) => `${id}/providers/Microsoft.${path}`;
  const put = (path, properties, more) => cloud.arm('PUT', idOf(path), { location, properties, ...more });
  const network = await put('Network/virtualNetworks/net', {
    addressSpace: { addressPrefixes: ['10.0.0.0/16'] },
    subnets: [{ name: 'main', properties: { addressPrefix: '10.0.0.0/24', ...subnet } }],
  });
  const inSubnet = { subnet: { id: network.properties.subnets[0].id } };
  const [publisher, offer, sku] = cloud.settings.images[0].split(':');
  const profile = (names, { customData, keyData = sshKey, dataDisks = [] }) => ({
    storageProfile: {
      imageReference: { publisher, offer, sku, version: 'latest' },
      osDisk: { createOption: 'FromImage' },
      dataDisks,
    },
    osProfile: {
      ...names,
      adminUsername: 'azureuser',
      customData: customData && Buffer.from(customData).toString('base64'),
      linuxConfiguration: { ssh: { publicKeys: [{ path: '/home/azureuser/.ssh/authorized_keys', keyData }] } },
    },
  });
  const ipConfigurations = (more) => [{ name: 'ip', properties: { ...inSubnet, ...more } }];
  const group = {
    ...{ id, name, idOf, put, inSubnet },
    addNic: (nicName, configuration, properties) =>
      put(`Network/networkInterfaces/${nicName}`, { ipConfigurations: ipConfigurations(configuration), ...properties }),
    addDisk: (diskName, more) =>
      put(`Compute/disks/${diskName}`, { diskSizeGB: 8, creationData: { createOption: 'Empty' } }, more),
    /** Options: `customData`, `keyData`, `dataDisks`, and more `properties`. Its NIC is `NAME-nic`. */
    vmProperties: (vmName, options = {}) => ({
      hardwareProfile: { vmSize: 'Standard_D2_v2' },
      networkProfile: { networkInterfaces: [{ id: idOf(`Network/networkInterfaces/${vmName}-nic`) }] },
      ...profile({ computerName: vmName }, options),
      ...options.properties,
    }),
    /** Also takes its NIC's `configuration` and `nic` properties. */
    async addVm(vmName, options = {}) {
      await group.addNic(`${vmName}-nic`, options.configuration, options.nic);
      return put(`Compute/virtualMachines/${vmName}`, group.vmProperties(vmName, options));
    },
    addScaleSet(setName, capacity, options = {}) {
      const nic = {
        name: 'nic',
        properties: { primary: true, ipConfigurations: ipConfigurations(options.configuration) },
      };
      const networkProfile = { networkInterfaceConfigurations: [nic] };
      const virtualMachineProfile = { ...profile({ computerNamePrefix: setName }, options), networkProfile };
      const properties = { overprovision: false, upgradePolicy: { mode: 'Manual' }, virtualMachineProfile };
      return put(`Compute/virtualMachineScaleSets/${setName}`, properties, {
        sku: { name: 'Standard_D2_v2', capacity },
      });
    },
  };
  return group;
}
