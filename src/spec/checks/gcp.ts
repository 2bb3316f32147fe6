import { errorAt, type Finding, type Path, warningAt } from '../findings.ts';
import { canMigrate, type GcpSettings, gcpMachine, gcpSettings, needsHyperdisk } from '../gcp.ts';
import { takesAccelerators } from '../hardware/gcp.ts';
import { cloudOf } from '../providers.ts';
import * as cloud from './cloud.ts';
import { type PlacedGroup, type Subject, wholeGroups } from './subject.ts';

const settingsPath: Path = ['provider', 'gcp'];

const services = ['cloudresourcemanager', 'compute', 'dns', 'iam', 'oauth2'];

/** Of the 64 that a resource takes. */
const maxLabels = 56;

/** What depends on several of Google Cloud's settings. What a project offers is for the provider to check. */
export function* checkGcp(subject: Subject): Generator<Finding> {
  const { spec, trusts } = subject;
  if (cloudOf(spec) !== 'gcp') return;
  const gcp = gcpSettings(spec);
  const { project, region } = gcp;
  yield* cloud.checkRequired(settingsPath, { project, region }, subject);
  yield* cloud.checkPublishing(settingsPath, gcp, subject);
  yield* cloud.checkZones([...settingsPath, 'zones'], gcp.zones, region);
  yield* cloud.checkServices(settingsPath, gcp.serviceEndpoints, services);
  yield* cloud.checkTagCount([...settingsPath, 'labels'], [gcp.labels], maxLabels);
  if (!gcp.network) yield* cloud.checkNetworkSize([8, 24], subject);
  if (trusts(['name']) && !/^[a-z][^.]*$/.test(spec.name)) {
    const message = "On Google Cloud the machines' names start with this, so it needs a letter first and no dot.";
    yield errorAt(['name'], 'invalid-name', message);
  }
  if (spec.pools.every(({ count }) => count === 0) && trusts(['pools', 0, 'count'])) {
    const message =
      "With no workers, a Service gets no internal balancer: a machine can be in one balanced group, and control planes are in the API's.";
    yield warningAt(['pools'], 'no-internal-balancers', message);
  }
  for (const placed of wholeGroups(subject)) yield* checkMachine(placed, gcp, subject);
}

function* checkMachine({ path, group }: PlacedGroup, gcp: GcpSettings, { trusts }: Subject): Generator<Finding> {
  const machine = gcpMachine(group);
  const { type, osDisk, accelerators, shielded, labels, onHostMaintenance } = machine;
  const at = (...inner: Path): Path => [...path, 'machine', ...inner];
  const wrong = (inner: Path, message: string): Finding => errorAt(at(...inner), 'invalid-value', message);
  yield* cloud.checkZones(at('zones'), machine.zones, gcp.region);
  if (Object.keys(labels).length > 0) yield* cloud.checkTagCount(at('labels'), [gcp.labels, labels], maxLabels);
  if (shielded.integrityMonitoring && !shielded.vtpm) {
    yield wrong(['shielded', 'vtpm'], 'Integrity monitoring needs this. Set integrityMonitoring to false too.');
  }
  if (osDisk.kmsServiceAccount && !osDisk.kmsKey && trusts(at('osDisk', 'kmsKey'))) {
    yield cloud.idle(at('osDisk', 'kmsServiceAccount'), 'without a key');
  }
  if (accelerators.length > 1) yield wrong(['accelerators', 1], 'A machine takes one type of GPU. Keep one.');
  if (!trusts(at('type'))) return;
  if (accelerators.length > 0 && !takesAccelerators(type)) {
    const message = `GPUs are attached only to N1 machines, and the type is ${type}. Take one such as n1-standard-4, or remove this.`;
    yield wrong(['accelerators'], message);
  }
  if (needsHyperdisk(type) && osDisk.type !== 'hyperdisk-balanced') {
    yield wrong(['osDisk', 'type'], `${type} boots only from hyperdisk-balanced. Remove this.`);
  }
  if (onHostMaintenance === 'migrate' && !canMigrate(machine)) {
    yield wrong(
      ['onHostMaintenance'],
      'A machine of this type, with a GPU or as a Spot VM cannot migrate. Remove this.',
    );
  }
}
