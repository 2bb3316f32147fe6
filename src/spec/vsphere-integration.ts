// What vSphere's provider, which writes the Secret, and the manifests, which mount it, agree on.
import { toYaml } from '../base/yaml.ts';
import { familiesOf } from './addresses.ts';
import { asJson } from './as-json.ts';
import { cloudSecretFolder, cloudSecretKeys, iniSection, iniText } from './cloud-integration.ts';
import { type Login, virtualAddressesOf } from './premises.ts';
import type { ClusterSpec } from './spec.ts';
import { addressBits, familyOf } from './subnet.ts';
import { hasZones, vCentersOf, vsphereOf } from './vsphere.ts';

export const vsphereDiskDriver = 'csi.vsphere.vmware.com';

export const vsphereSecretKeys = { driverConfig: 'csi-vsphere.conf', authorities: 'vcenter-ca.pem' } as const;

/** How the cloud controller and the disk driver get into one vCenter. */
export interface VCenterAccess {
  server: string;
  login: Login;
  /** The SHA-1 of a certificate to take though no known authority has signed it. */
  thumbprint?: string | undefined;
  /** What its `caFile` holds. */
  caPem?: string | undefined;
}

/** The files of the cloud's Secret. Unlike a cloud's, it holds the logins. */
export function vsphereSecretFiles(
  spec: ClusterSpec,
  clusterId: string,
  access: VCenterAccess[],
): Record<string, string> {
  const { regionCategory, zoneCategory } = vsphereOf(spec);
  const vCenters = vCentersOf(spec).map(({ server, port, failureDomains }) => {
    const own = access.find((one) => one.server === server);
    if (!own) throw new RangeError(`no login for ${server}`);
    const datacenters = [...new Set(failureDomains.map(({ datacenter }) => datacenter.slice(1)))];
    return { server, port, ...own.login, thumbprint: own.thumbprint, datacenters };
  });
  // The controller would take a virtual address for that of the node that holds it.
  const virtual = virtualAddressesOf(spec).map((address) => `${address}/${addressBits[familyOf(address) ?? 'ipv4']}`);
  const notOfNodes = virtual.join(',') || undefined;
  const ofNodes = spec.networking.machineSubnets?.join(',') || undefined;
  const ofController = {
    // With a folder to look for logins in, it does not ask to watch every Secret.
    global: { insecureFlag: false, secretsDirectory: cloudSecretFolder },
    vcenter: Object.fromEntries(vCenters.map((one) => [one.server, { ...one, ipFamily: familiesOf(spec.networking) }])),
    labels: hasZones(spec) ? { region: regionCategory, zone: zoneCategory } : undefined,
    nodes: {
      internalNetworkSubnetCidr: ofNodes,
      externalNetworkSubnetCidr: ofNodes,
      excludeInternalNetworkSubnetCidr: notOfNodes,
      excludeExternalNetworkSubnetCidr: notOfNodes,
    },
  };
  const isLone = vCenters.length === 1;
  const ofDriver = [
    iniSection('Global', { 'cluster-id': clusterId, thumbprint: isLone ? vCenters[0]?.thumbprint : undefined }),
    ...vCenters.map(({ server, port, user, password, thumbprint, datacenters }) =>
      iniSection(`VirtualCenter ${iniText(server)}`, {
        port: String(port),
        user,
        password,
        thumbprint: isLone ? undefined : thumbprint,
        datacenters: datacenters.join(','),
      }),
    ),
    ...(hasZones(spec) ? [iniSection('Labels', { 'topology-categories': `${regionCategory},${zoneCategory}` })] : []),
  ];
  return {
    [cloudSecretKeys.config]: toYaml(asJson(ofController)),
    [vsphereSecretKeys.driverConfig]: ofDriver.join('\n'),
    [vsphereSecretKeys.authorities]: access.flatMap(({ caPem }) => caPem ?? []).join('\n'),
  };
}
