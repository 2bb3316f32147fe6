import type { Finding } from '../findings.ts';
import { objectsIn } from '../manifests.ts';
import { cloudOf } from '../providers.ts';
import { checkAuthority } from './authority.ts';
import { checkAws } from './aws.ts';
import { checkAzure } from './azure.ts';
import { checkBareMetal } from './baremetal.ts';
import { checkCloud } from './cloud.ts';
import { checkDerived } from './derived.ts';
import { checkDevices, checkHardware } from './devices.ts';
import { checkEndpoint } from './endpoint.ts';
import { checkGcp } from './gcp.ts';
import { checkGroups } from './groups.ts';
import { checkHosts, checkMachineAddresses } from './machines.ts';
import { checkMerges } from './merges.ts';
import { checkMirrors } from './mirrors.ts';
import { checkNames } from './names.ts';
import { checkNetworks } from './networks.ts';
import { checkOrigin } from './origin.ts';
import { checkPatchFields } from './patch-fields.ts';
import { checkPatches } from './patches.ts';
import { checkPorts } from './ports.ts';
import { checkPremises } from './premises.ts';
import type { Subject } from './subject.ts';
import { checkVirtualAddresses } from './virtual-addresses.ts';
import { checkVsphere } from './vsphere.ts';

function checkInlineManifests({ spec }: Subject): Finding[] {
  const findings: Finding[] = [];
  for (const [index, entry] of spec.manifests.entries()) {
    if (typeof entry !== 'string') objectsIn(entry, ['manifests', index], findings);
  }
  return findings;
}

/** A cloud's checks are evaluated only for a config that is for it. */
function checkInCloud(subject: Subject): Finding[] {
  const cloud = cloudOf(subject.spec);
  if (!cloud) return [];
  if (cloud === 'vsphere') return [...checkPremises(subject), ...checkVsphere(subject)];
  if (cloud === 'baremetal') return [...checkPremises(subject), ...checkBareMetal(subject)];
  const own = cloud === 'aws' ? checkAws : cloud === 'gcp' ? checkGcp : checkAzure;
  return [...checkCloud(cloud, subject), ...own(subject)];
}

const checks = [
  checkNames,
  checkGroups,
  checkHosts,
  checkEndpoint,
  checkMachineAddresses,
  checkVirtualAddresses,
  checkOrigin,
  checkInCloud,
  checkDevices,
  checkHardware,
  checkAuthority,
  checkMirrors,
  checkPorts,
  checkNetworks,
  checkPatches,
  checkPatchFields,
  checkMerges,
  checkDerived,
  checkInlineManifests,
];

/** Everything that can be known from the spec alone, whatever format it was read from. */
export function checkSpec(subject: Subject): Finding[] {
  return checks.flatMap((check) => [...check(subject)]);
}
