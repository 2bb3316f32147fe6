import { isJsonObject, type JsonObject } from '../../../base/json.ts';
import type { Finding, Path } from '../../findings.ts';
import { type CloudName, clouds, lackingToMake, type Platform, type PremisesName } from '../../providers.ts';
import { Placed } from '../placed.ts';
import { translateAws } from './aws.ts';
import { translateAzure } from './azure.ts';
import { translateBareMetal } from './baremetal.ts';
import type { Cluster, Group, Translation } from './cloud-parts.ts';
import { type Fields, Ledger } from './fields.ts';
import { translateGcp } from './gcp.ts';
import type { InstallConfig } from './schema.ts';
import { translateVsphere } from './vsphere.ts';

const translations: Record<CloudName, (platform: Fields, cluster: Cluster) => Translation> = {
  aws: translateAws,
  azure: translateAzure,
  gcp: translateGcp,
};

/** An install-config's platform in the terms of the provider that makes its machines. */
export interface MachinesDraft extends Pick<Translation, 'provider'> {
  /** `own` is what the pool at `path` says for this platform. */
  machine(own: JsonObject, path: Path, group: Omit<Group, 'isControlPlane'>): Placed;
  /** Once every pool has been asked for. */
  findings(): Finding[];
}

export interface CloudDraft extends MachinesDraft, Pick<Translation, 'borrowsNetwork'> {
  /** Whether the provider gives the API its names under the base domain. */
  hasDns: boolean;
  /** The fields outside `platform` that have an effect only here. */
  honours: string[];
}

const onPremises: Record<PremisesName, (platform: Fields) => Translation> = {
  vsphere: translateVsphere,
  baremetal: translateBareMetal,
};

/** Nothing unless the settings say where to clone to, or list hosts. The API's and ingress's addresses are not its part. */
export function draftPremises(name: Platform | undefined, config: InstallConfig): MachinesDraft | undefined {
  if (name !== 'vsphere' && name !== 'baremetal') return undefined;
  const written = config.platform[name];
  if (!isJsonObject(written) || lackingToMake({ provider: { [name]: written } })) return undefined;
  const ledger = new Ledger();
  const platform = ledger.open(written, ['platform', name]);
  for (const key of ['apiVIP', 'apiVIPs', 'ingressVIP', 'ingressVIPs']) platform.take(key);
  platform.below('loadBalancer').take('type');
  return withMachines(name, onPremises[name](platform), platform, ledger);
}

function withMachines(name: Platform, translation: Translation, platform: Fields, ledger: Ledger): MachinesDraft {
  return {
    provider: translation.provider,
    machine(own, path, group): Placed {
      const fields = ledger.open(own, [...path, 'platform', name]).over(platform.below('defaultMachinePlatform'));
      return new Placed(
        translation.machine(fields, { ...group, isControlPlane: path[0] === 'controlPlane' }),
        fields.path,
      );
    },
    findings: () => [...ledger.findings, ...ledger.unasked()],
  };
}

export function draftCloud(name: Platform | undefined, config: InstallConfig, domain: string): CloudDraft | undefined {
  const cloud = clouds.find((one) => one === name);
  if (!cloud) return undefined;
  const ledger = new Ledger();
  const written = config.platform[cloud];
  const platform = ledger.open(isJsonObject(written) ? written : {}, ['platform', cloud]);
  const isMixed = config.publish === 'Mixed';
  const strategy = isMixed
    ? ledger.open(config.operatorPublishingStrategy ?? {}, ['operatorPublishingStrategy'])
    : undefined;
  strategy?.idle('ingress', 'the cluster has no ingress controller');
  const ofApi = strategy?.choose('apiserver', { External: 'External', Internal: 'Internal' })?.value ?? config.publish;
  const cluster = { domain, baseDomain: config.baseDomain, isInternal: ofApi === 'Internal' };
  const translation = translations[cloud](platform, cluster);
  return {
    ...withMachines(cloud, translation, platform, ledger),
    borrowsNetwork: translation.borrowsNetwork,
    hasDns: cloud !== 'azure',
    honours: ['publish', ...(isMixed ? ['operatorPublishingStrategy'] : [])],
  };
}
