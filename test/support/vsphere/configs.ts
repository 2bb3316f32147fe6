// Configs for the simulated vCenter.
export const domain = (more) => ({
  datacenter: 'DC0',
  computeCluster: 'DC0_C0',
  datastore: 'LocalDS_0',
  networks: ['VM Network'],
  ...more,
});

/** `settings` go under `provider.vsphere`. */
export function configFor({ host, port, caFile }, settings) {
  const vsphere = { server: host, port, caFile, template: 'templates/ubuntu', failureDomains: [domain()], ...settings };
  return { name: 'demo', provider: { vsphere }, networking: { apiServer: { virtualAddress: '192.0.2.200' } } };
}

export const loginOf = ({ user, password }) => ({ VSPHERE_USER: user, VSPHERE_PASSWORD: password });

export const without = (roles, privilege) =>
  roles.map((role) => ({ ...role, privileges: role.privileges.filter((one) => one !== privilege) }));
