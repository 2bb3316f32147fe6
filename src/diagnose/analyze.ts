import type { Finding } from '../base/errors.ts';
import type { Cause, Evidence, Rule } from './evidence.ts';
import { machinesDown, refusedLogins, unseenMachines } from './rules/access.ts';
import { missingAddons } from './rules/addons.ts';
import { withForeignFix } from './rules/aks-engine.ts';
import { balancerDown } from './rules/balancer.ts';
import { badFlags, crashLoops } from './rules/crashes.ts';
import { lostDevices } from './rules/device-offers.ts';
import { enclavesNotAskedFor, unmetRequests } from './rules/device-requests.ts';
import { faultyDrivers } from './rules/drivers.ts';
import { etcdPeersBlocked } from './rules/etcd.ts';
import { firstBoot } from './rules/first-boot.ts';
import { clockSkew, expiredCertificates, fullDisks } from './rules/host.ts';
import { wrongHostPaths } from './rules/host-paths.ts';
import { missingImages } from './rules/images.ts';
import { noCni } from './rules/pod-network.ts';
import { stoppedServices } from './rules/services.ts';
import { apiDown, unreadyParts } from './rules/symptoms.ts';
import { stuckVolumes } from './rules/volumes.ts';

/** Each may cause what those after it find. */
const rules: Rule[] = [
  refusedLogins,
  clockSkew,
  fullDisks,
  expiredCertificates,
  machinesDown,
  badFlags,
  firstBoot,
  stoppedServices,
  missingImages,
  etcdPeersBlocked,
  balancerDown,
  crashLoops,
  apiDown,
  missingAddons,
  noCni,
  faultyDrivers,
  lostDevices,
  unreadyParts,
  unseenMachines,
  stuckVolumes,
  wrongHostPaths,
  unmetRequests,
  enclavesNotAskedFor,
];

const outOfPatience = ['timed-out', 'install-incomplete', 'cluster-unstable', 'token-expired'];

/** The deepest first, without those that an earlier rule's explain. */
export function causesIn(evidence: Evidence): Cause[] {
  const { machines, failure, cluster } = evidence.facts;
  const workers = new Set(machines.filter(({ role }) => role === 'worker').map(({ name }) => name));
  const explains = (earlier: Cause, { follows, machine }: Cause): boolean => {
    if (follows === undefined) return false;
    if (earlier.machine === machine) return true;
    return follows === 'cluster' && (machine === undefined || !workers.has(earlier.machine ?? ''));
  };
  const kept: Cause[] = [];
  for (const rule of rules)
    kept.push(...rule(evidence).filter((cause) => !kept.some((earlier) => explains(earlier, cause))));
  // A create that was cut short by an error of its own leaves much unready, and that explains nothing.
  const wasCutShort = failure !== undefined && !outOfPatience.includes(failure.code);
  const causes = kept.filter(({ isIntended, isSymptom }) => !isIntended && !(isSymptom && wasCutShort));
  return cluster.madeBy ? causes.map(withForeignFix) : causes;
}

/** The same cause on several machines is one finding. */
export function findingsOf(causes: readonly Cause[]): Finding[] {
  const findings = new Map<string, Finding>();
  for (const { code, cause, fix, machine, evidence } of causes) {
    const lines = evidence.flatMap((shown) =>
      shown ? { file: shown.file, line: shown.line, text: shown.text.trim().slice(0, 600) } : [],
    );
    const finding = findings.get(code + cause) ?? { code, cause, machines: [], evidence: lines, fix };
    if (machine && !finding.machines.includes(machine)) finding.machines.push(machine);
    findings.set(code + cause, finding);
  }
  return [...findings.values()];
}
