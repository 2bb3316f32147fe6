import { errorAt, type Finding, noEffect, quote } from '../../findings.ts';
import { azureHardware, needsGeneration2 } from '../../hardware/azure.ts';
import { suggest } from '../../suggest.ts';
import { Absent, type DraftObject, Placed } from '../placed.ts';
import { isUnset, replaced } from './fates.ts';
import type { Part, Sections } from './part.ts';
import type { AgentPoolProfile, MasterProfile } from './schema.ts';

type Profile = Pick<MasterProfile, keyof MasterProfile & keyof AgentPoolProfile>;

/** aks-engine's own images, and systems that get no more updates. */
const retiredDistro = /^(aks|acc)(-|$)|^ubuntu(-1[68]\.04(-gen2)?|-20\.04)?$|^(flatcar|coreos|rhel)$/;

const distros = new Map([
  ['ubuntu-22.04', { publisher: 'Canonical', offer: '0001-com-ubuntu-server-jammy', sku: '22_04-lts' }],
  ['ubuntu-24.04', { publisher: 'Canonical', offer: 'ubuntu-24_04-lts', sku: 'server-gen1' }],
]);

/** For the sizes that boot from no other. */
const generation2Skus: Record<string, string> = { 'ubuntu-22.04': '22_04-lts-gen2', 'ubuntu-24.04': 'server' };

export function hasGpus({ fields }: { fields: { vmSize?: string | undefined } }): boolean {
  return azureHardware(fields.vmSize ?? '').has.nvidia !== undefined;
}

function draftImage(profile: Part<Profile>, { properties, isHub }: Sections, findings: Finding[]): DraftObject {
  const { distro, imageReference } = profile.fields;
  const path = profile.pathOf('distro');
  if (!isUnset({ ...imageReference })) return { customImage: profile.at('imageReference') };
  if (distro === undefined) return {};
  if (retiredDistro.test(distro)) {
    findings.push(
      replaced(path, `The distro ${distro} is retired in slipway, and the cloud's default image replaces it.`),
    );
    return {};
  }
  const listed = properties.below('customCloudProfile').below('azureEnvironmentSpecConfig').below('osImageConfig');
  if (Object.hasOwn(listed.fields, distro)) {
    const own = listed.below(distro);
    const image = {
      publisher: own.at('imagePublisher'),
      offer: own.at('imageOffer'),
      sku: own.at('imageSku'),
      version: own.at('imageVersion'),
    };
    return { image: listed.at(distro, image) };
  }
  const image = distros.get(distro);
  if (!image)
    findings.push(
      errorAt(path, 'invalid-value', `${quote(distro)} is no distro. ${suggest(distro, [...distros.keys()])}`),
    );
  const sku = !isHub && needsGeneration2(profile.fields.vmSize ?? '') ? generation2Skus[distro] : image?.sku;
  return { image: image && profile.at('distro', { ...image, sku }) };
}

function draftMachine(profile: Part<Profile>, sections: Sections, findings: Finding[]): DraftObject {
  const { storageProfile } = profile.fields;
  if (storageProfile === 'StorageAccount') {
    findings.push(replaced(profile.pathOf('storageProfile'), 'Managed disks replace those in a storage account.'));
  }
  return {
    size: profile.at('vmSize'),
    ...draftImage(profile, sections, findings),
    osDisk: {
      sizeGB: profile.at('osDiskSizeGB'),
      caching: profile.at('osDiskCachingType'),
      ephemeral: profile.at('storageProfile', storageProfile === 'Ephemeral'),
    },
    encryptionAtHost: profile.at('encryptionAtHost'),
    ultraSsd: profile.at('ultraSSDEnabled'),
    zones: profile.at('availabilityZones'),
    faultDomains: profile.at('platformFaultDomainCount'),
    updateDomains: profile.at('platformUpdateDomainCount'),
    singlePlacementGroup: profile.at('singlePlacementGroup'),
    proximityPlacementGroupId: profile.at('proximityPlacementGroupID'),
    subnetId: profile.at('vnetSubnetID') ?? new Absent(profile.pathOf('vnetSubnetID')),
    tags: profile.at('customVMTags'),
  };
}

/** A pool may have a count of 0. */
function draftGroup(profile: Part<Profile>, machine: DraftObject): DraftObject {
  const { count } = profile.fields;
  return {
    count: count === undefined ? undefined : new Placed(count, profile.pathOf('count')),
    machine: new Placed(machine, profile.path),
  };
}

export function draftControlPlane(sections: Sections, findings: Finding[]): DraftObject {
  const { master, config } = sections;
  if (master.fields.availabilityProfile === 'VirtualMachineScaleSets') {
    const message = 'Single machines replace the scale set, as each control plane has its own address and keys.';
    findings.push(replaced(master.pathOf('availabilityProfile'), message));
  }
  const etcdSize = config.at('etcdDiskSizeGB');
  return draftGroup(master, {
    ...draftMachine(master, sections, findings),
    etcdDisk: etcdSize && config.at('etcdDiskSizeGB', { sizeGB: etcdSize }),
    firstAddress: master.fields.vnetSubnetID && master.at('firstConsecutiveStaticIP'),
  });
}

export function draftPool(pool: Part<AgentPoolProfile>, sections: Sections, findings: Finding[]): DraftObject {
  const { osType, scaleSetPriority = 'Regular', diskSizesGB } = pool.fields;
  const { availabilityProfile = sections.isHub ? 'AvailabilitySet' : 'VirtualMachineScaleSets' } = pool.fields;
  const isSpot = scaleSetPriority !== 'Regular';
  for (const key of isSpot ? [] : (['scaleSetEvictionPolicy', 'spotMaxPrice'] as const)) {
    if (pool.fields[key]) findings.push(noEffect(pool.pathOf(key), 'it is for a pool whose scaleSetPriority is Spot'));
  }
  const set = availabilityProfile === 'AvailabilitySet' ? 'availabilitySet' : 'scaleSet';
  const dataDisks = diskSizesGB?.map((size, index) => ({
    sizeGB: new Placed(size, [...pool.pathOf('diskSizesGB'), index]),
    caching: pool.at('dataDiskCachingType'),
  }));
  const spot = { evictionPolicy: pool.at('scaleSetEvictionPolicy'), maxPrice: pool.at('spotMaxPrice') };
  const machine = draftMachine(pool, sections, findings);
  return draftGroup(pool, {
    ...machine,
    os: pool.at('osType', osType?.toLowerCase()),
    set: new Placed(set, pool.pathOf('availabilityProfile')),
    subnetId: pool.at('vnetSubnetID') ?? sections.master.at('agentVnetSubnetID') ?? machine.subnetId,
    dataDisks: pool.at('diskSizesGB', dataDisks),
    diskEncryptionSetId: pool.at('diskEncryptionSetID'),
    acceleratedNetworking: pool.at('acceleratedNetworkingEnabled'),
    publicAddresses: pool.at('enableVMSSNodePublicIP'),
    backendPoolIds: pool.at('loadBalancerBackendAddressPoolIDs'),
    spot: isSpot ? pool.at('scaleSetPriority', spot) : undefined,
  });
}
