import { isJsonObject, type JsonObject, listAt, valueAt } from '../../../base/json.ts';
import { errorAt, type Finding, type Path, partAt, warningAt } from '../../findings.ts';
import type { Platform } from '../../providers.ts';
import type { InstallConfig } from './schema.ts';

/** A platform's settings under examination. Paths start at them. */
class Settings {
  readonly findings: Finding[] = [];

  constructor(
    readonly values: JsonObject,
    readonly config: InstallConfig,
    /** Whether slipway makes the machines. */
    readonly isMade: boolean,
  ) {}

  has(...path: Path): boolean {
    const value = partAt(this.values, path);
    return Array.isArray(value) ? value.length > 0 : value !== undefined;
  }

  /** The paths of a list's items. */
  items(list: string): Path[] {
    return listAt(this.values, list).map((_, index) => [list, index]);
  }

  need(fields: string[], advice = 'Add it.', owner: Path = []): void {
    for (const field of fields.filter((name) => !this.has(...owner, name))) {
      // People take passwords out of the files that they share.
      const report = field === 'password' ? warningAt : errorAt;
      this.findings.push(report([...owner, field], 'missing-field', `${field} is missing. ${advice}`));
    }
  }

  needAllOrNone(fields: string[]): void {
    if (fields.some((field) => this.has(field))) this.need(fields, `Give all of ${fields.join(', ')}, or none.`);
  }

  refuse(path: Path, message: string): void {
    if (this.has(...path)) this.findings.push(errorAt(path, 'invalid-value', message));
  }

  limitTags(limit: number): void {
    const { userTags } = this.values;
    if (!isJsonObject(userTags) || Object.keys(userTags).length <= limit) return;
    this.refuse(['userTags'], `There are more tags than the limit of ${limit}. Remove some.`);
  }
}

function aws(settings: Settings): void {
  settings.need(['region']);
  if (!settings.has('subnets') && !settings.has('vpc', 'subnets')) {
    settings.refuse(['hostedZone'], 'An existing hosted zone needs existing subnets. List them, or remove it.');
  }
  if (settings.has('hostedZoneRole')) settings.need(['hostedZone'], 'hostedZoneRole needs it.');
  settings.limitTags(25);
}

function azure(settings: Settings): void {
  const { cloudName = 'AzurePublicCloud', outboundType } = settings.values;
  const { publish, credentialsMode = 'Manual' } = settings.config;
  settings.need(['region']);
  if (publish === 'External') settings.need(['baseDomainResourceGroupName'], 'Add it, or set "publish: Internal".');
  settings.needAllOrNone(['virtualNetwork', 'networkResourceGroupName', 'controlPlaneSubnet', 'computeSubnet']);
  if (cloudName === 'AzurePublicCloud') settings.limitTags(10);
  else if (Object.keys(settings.values.userTags ?? {}).length > 0) {
    settings.refuse(['userTags'], 'Only AzurePublicCloud takes tags. Remove them.');
  }
  if (cloudName !== 'AzureStackCloud') {
    for (const field of ['armEndpoint', 'clusterOSImage']) {
      settings.refuse([field], `${field} is for Azure Stack. Set "cloudName: AzureStackCloud", or remove it.`);
    }
    if (outboundType === 'UserDefinedRouting' && !settings.has('virtualNetwork')) {
      settings.refuse(['outboundType'], 'UserDefinedRouting needs an existing network. Add virtualNetwork.');
    }
    return;
  }
  settings.need(['armEndpoint'], 'Azure Stack needs it.');
  if (outboundType === 'UserDefinedRouting') {
    settings.refuse(['outboundType'], 'Azure Stack has no user-defined routing. Use Loadbalancer.');
  }
  if (credentialsMode !== 'Manual') settings.refuse(['cloudName'], 'Azure Stack needs "credentialsMode: Manual".');
}

function gcp(settings: Settings): void {
  settings.need(['projectID', 'region']);
  settings.needAllOrNone(['network', 'controlPlaneSubnet', 'computeSubnet']);
  if (settings.has('networkProjectID')) settings.need(['network'], 'networkProjectID needs it.');
}

function vsphere(settings: Settings): void {
  const otherwise = 'Add it, or list vcenters and failureDomains.';
  const forPassword = 'Add it, or set VSPHERE_PASSWORD.';
  if (settings.isMade) needApiAddress(settings);
  if (!settings.has('vcenters')) {
    settings.need(['vCenter', 'username'], otherwise);
    settings.need(['password'], forPassword);
  }
  if (!settings.has('failureDomains') && (settings.isMade || !settings.has('vcenters'))) {
    settings.need(['datacenter', 'defaultDatastore'], otherwise);
  }
  for (const at of settings.items('vcenters')) {
    settings.need(['server', 'user', 'datacenters'], undefined, at);
    settings.need(['password'], forPassword, at);
  }
  const servers = [
    settings.values.vCenter,
    ...listAt(settings.values, 'vcenters').map((one) => valueAt(one, 'server')),
  ];
  for (const at of settings.items('failureDomains')) {
    settings.need(['name', 'region', 'zone', 'server'], undefined, at);
    settings.need(['datacenter', 'computeCluster', 'datastore', 'networks'], undefined, [...at, 'topology']);
    if (!settings.isMade && !servers.includes(partAt(settings.values, [...at, 'server']))) {
      settings.refuse([...at, 'server'], 'No entry of vcenters has this server. Add one, or correct it.');
    }
  }
}

function needApiAddress(settings: Settings): void {
  if (valueAt(settings.values, 'loadBalancer', 'type') !== 'UserManaged' && !settings.has('apiVIP')) {
    settings.need(
      ['apiVIPs'],
      'Give a spare address for the API, or set "loadBalancer: { type: UserManaged }" for a balancer of your own.',
    );
  }
}

function baremetal(settings: Settings): void {
  needApiAddress(settings);
  // The slipway config that it becomes has stricter rules for its hosts.
  if (settings.isMade) return;
  const seen = new Set<string>();
  for (const at of settings.items('hosts')) {
    settings.need(['name', 'bootMACAddress'], undefined, at);
    // The hosts of an agent install have no BMC.
    if (settings.has(...at, 'bmc')) settings.need(['address', 'username', 'password'], undefined, [...at, 'bmc']);
    if (!/^([\da-f]{2}[:-]){5}[\da-f]{2}$/i.test(String(partAt(settings.values, [...at, 'bootMACAddress'])))) {
      settings.refuse([...at, 'bootMACAddress'], 'This is not a MAC address. Write it like 52:54:00:12:34:56.');
    }
    for (const field of ['name', 'bootMACAddress']) {
      const mark = `${field} ${partAt(settings.values, [...at, field])}`.toLowerCase();
      if (seen.has(mark)) settings.refuse([...at, field], `An earlier host has the same ${field}. Change one.`);
      seen.add(mark);
    }
  }
}

const rules: Partial<Record<Platform, (settings: Settings) => void>> = { aws, azure, gcp, vsphere, baremetal };

/** What openshift-install asks of a platform's settings before it calls that platform. */
export function checkPlatform(
  platform: Platform,
  values: JsonObject,
  config: InstallConfig,
  isMade: boolean,
): Finding[] {
  const settings = new Settings(values, config, isMade);
  rules[platform]?.(settings);
  return settings.findings.map((finding) => ({ ...finding, path: ['platform', platform, ...finding.path] }));
}
