import * as z from 'zod';
import * as rules from '../../rules.ts';
import * as field from '../fields.ts';
import { range } from '../networking.ts';
import { anyOf, anything, machineSchemas, otherPlatforms, platformSchemas, text } from './platforms.ts';

const pool = z.strictObject({
  name: text,
  replicas: z.number().optional(),
  architecture: z.enum(['amd64', 'arm64']).optional(),
  hyperthreading: z.enum(['Enabled', 'Disabled']).optional(),
  platform: z.strictObject({ ...machineSchemas, ...anyOf(otherPlatforms) }).prefault({}),
  fencing: anything,
  diskSetup: anything,
});

const bits = field.wholeNumber('invalid-range-size', 0, 128).optional();

const podRanges = z.array(z.strictObject({ cidr: range, hostPrefix: bits, hostSubnetLength: bits })).prefault([]);

const networking = z.strictObject({
  networkType: text,
  type: text,
  machineNetwork: z.array(z.strictObject({ cidr: range })).prefault([]),
  machineCIDR: range.optional(),
  clusterNetwork: podRanges,
  clusterNetworks: podRanges,
  serviceNetwork: z.array(range).prefault([]),
  serviceCIDR: range.optional(),
  clusterNetworkMTU: anything,
  ovnKubernetesConfig: anything,
});

const mirrors = z
  .array(z.strictObject({ source: z.string(), mirrors: z.array(z.string()).prefault([]), sourcePolicy: text }))
  .prefault([]);

/** As with the installer, the domain may end in a dot. */
function bareDomain(domain: string): string {
  return domain.toLowerCase().replace(/\.$/, '');
}

/** The shape of an install-config. What its values may be is mostly left to the slipway config that it becomes. */
export const installConfigSchema = z.strictObject({
  apiVersion: z.literal('v1').optional(),
  kind: z.literal('InstallConfig').optional(),
  metadata: z
    .strictObject({ name: text, ...anyOf(['creationTimestamp', 'namespace', 'labels', 'annotations']) })
    .prefault({}),
  baseDomain: field
    .text('invalid-name', (domain) => rules.dnsDomain(bareDomain(domain))?.replace('cluster.local', 'example.com'))
    .transform(bareDomain)
    .optional(),
  platform: z.strictObject({ ...platformSchemas, ...anyOf(otherPlatforms) }).prefault({}),
  controlPlane: pool.prefault({}),
  compute: z.array(pool).prefault([]),
  arbiter: anything,
  networking: networking.prefault({}),
  proxy: z.strictObject({ httpProxy: text, httpsProxy: text, noProxy: text }).prefault({}),
  pullSecret: anything,
  sshKey: text,
  additionalTrustBundle: text,
  additionalTrustBundlePolicy: z.enum(['Proxyonly', 'Always']).optional(),
  imageDigestSources: mirrors,
  imageContentSources: mirrors,
  publish: z.enum(['External', 'Internal', 'Mixed']).default('External'),
  bootstrapInPlace: z.strictObject({ installationDisk: text }).optional(),
  credentialsMode: z.enum(['Mint', 'Passthrough', 'Manual']).optional(),
  fips: z.boolean().optional(),
  operatorPublishingStrategy: anything,
  cpuPartitioningMode: anything,
  capabilities: anything,
  featureSet: anything,
  featureGates: anything,
  osImageStream: anything,
});

export type InstallConfig = z.output<typeof installConfigSchema>;

export type MachinePool = z.output<typeof pool>;
