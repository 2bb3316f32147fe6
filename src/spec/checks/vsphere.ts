import { errorAt, type Finding, neededToCreate, type Path, quote, warningAt } from '../findings.ts';
import { suggest } from '../suggest.ts';
import { hasZones, vsphereMachine, type WrittenVsphere, writtenVsphere } from '../vsphere.ts';
import { checkRequired, idle } from './cloud.ts';
import * as premises from './premises.ts';
import { type PlacedGroup, type Subject, wholeGroups } from './subject.ts';

const at = (...inner: Path): Path => ['provider', 'vsphere', ...inner];

/** A SCSI controller's units, less its own and the OS disk's. */
const maxDataDisks = 14;
const maxCards = 10;

/** What depends on several of vSphere's settings. What vCenter has is for the provider to check. */
export function* checkVsphere(subject: Subject): Generator<Finding> {
  const vsphere = writtenVsphere(subject.spec);
  const { template, failureDomains, hosts } = vsphere;
  yield* checkVCenters(vsphere, subject);
  yield* checkDomains(vsphere, subject);
  const isWithout = (domain: (typeof failureDomains)[number], index: number): boolean =>
    !domain.template && subject.trusts(at('failureDomains', index, 'template'));
  if (!template && subject.trusts(at('template')) && failureDomains.some(isWithout)) {
    const advice = 'Add "template: NAME", for a VM or template of a stock OS with cloud-init and VMware Tools.';
    yield neededToCreate(at('template'), 'a template to clone', advice);
  }
  const names = failureDomains.map(({ name }) => name);
  const isSure = premises.isWhole(at('failureDomains'), failureDomains, subject);
  const known = (path: Path, name: string | undefined): Finding[] =>
    name === undefined || names.includes(name) || !isSure
      ? []
      : [errorAt(path, 'invalid-zone', `No failure domain is called ${quote(name)}. ${suggest(name, names)}`)];
  yield* premises.checkMembers(at('hosts'), hosts, true, subject);
  for (const [index, { failureDomain, network }] of hosts.entries()) {
    yield* known(at('hosts', index, 'failureDomain'), failureDomain);
    yield* premises.checkStaticNetwork(at('hosts', index, 'network'), network, subject);
  }
  const addressed = hosts.map(({ pool, network }, index): premises.AddressedHost => {
    const path = at('hosts', index);
    const addresses = network.addresses.map((one, place): [Path, string] => [
      [...path, 'network', 'addresses', place],
      one,
    ]);
    return { path, pool, addresses, asksDhcp: false };
  });
  yield* premises.checkAddresses(addressed, subject);
  for (const placed of wholeGroups(subject)) {
    const zones = vsphereMachine(placed.group).zones.map((name, index): [Path, string] => [
      [...placed.path, 'machine', 'zones', index],
      name,
    ]);
    yield* zones.flatMap(([path, name]) => known(path, name));
    yield* premises.checkDistinct('name', zones, subject, 'invalid-zone');
    yield* checkMachine(placed, subject);
  }
}

function* checkVCenters(vsphere: WrittenVsphere, subject: Subject): Generator<Finding> {
  const { server = '', otherVCenters, failureDomains } = vsphere;
  yield* checkRequired(at(), { server }, subject);
  const all = [
    { ...vsphere, path: at() },
    ...otherVCenters.map((one, index) => ({ ...one, path: at('otherVCenters', index) })),
  ];
  yield* premises.checkDistinct(
    'server',
    all.map((one) => [[...one.path, 'server'], one.server]),
    subject,
    'duplicate-name',
  );
  for (const vCenter of all) {
    yield* premises.checkPassword(vCenter.path, vCenter);
    if (vCenter.thumbprint && vCenter.caFile) yield idle([...vCenter.path, 'caFile'], 'beside thumbprint');
  }
  if (server === '' || !premises.isWhole(at('otherVCenters'), otherVCenters, subject)) return;
  const used = failureDomains.map((domain) => domain.server ?? server);
  for (const [index, name] of used.entries()) {
    if (all.some((one) => one.server === name)) continue;
    const message = `No vCenter is called ${name}. Add it to ${subject.format === 'slipway' ? 'otherVCenters' : 'vcenters'}, or correct it.`;
    yield errorAt(at('failureDomains', index, 'server'), 'invalid-value', message);
  }
  if (!premises.isWhole(at('failureDomains'), failureDomains, subject)) return;
  for (const { path } of all.filter((one) => !used.includes(one.server ?? ''))) {
    yield idle([...path, 'server'], 'while no failure domain lies in this vCenter');
  }
  const inUse = all.filter((one) => used.includes(one.server ?? ''));
  if (
    inUse.length > 1 &&
    vsphere.addons.diskDriver.enabled &&
    !failureDomains.some(({ region, zone }) => region || zone)
  ) {
    const message =
      'With no zones, the disk driver cannot tell in which vCenter a volume belongs, and may not start. Give every failure domain a region and a zone, or turn addons.diskDriver off.';
    yield warningAt(at('failureDomains'), 'missing-field', message);
  }
}

function* checkDomains({ failureDomains }: WrittenVsphere, subject: Subject): Generator<Finding> {
  const { spec, trusts } = subject;
  const names = failureDomains.map(({ name }, index): [Path, string] => [at('failureDomains', index, 'name'), name]);
  yield* premises.checkDistinct('name', names, subject, 'duplicate-name');
  const isTagged = failureDomains.some(({ region, zone }) => region || zone);
  for (const [index, domain] of failureDomains.entries()) {
    const field = (key: string): Path => at('failureDomains', index, key);
    const { length } = domain.networks;
    if ((length === 0 && premises.isWhole(field('networks'), [], subject)) || length > maxCards) {
      yield errorAt(
        field('networks'),
        'invalid-value',
        `A VM has from 1 to ${maxCards} network cards. List that many.`,
      );
    }
    for (const key of ['region', 'zone'] as const) {
      if (failureDomains.length === 1) {
        if (domain[key] && premises.isWhole(at('failureDomains'), failureDomains, subject))
          yield idle(field(key), 'with one failure domain: nodes get no topology labels');
      } else if (isTagged && !hasZones(spec) && !domain[key] && trusts(field(key)) && subject.format === 'slipway') {
        yield errorAt(
          field(key),
          'missing-field',
          `${key} is missing. Give every failure domain a region and a zone, or none.`,
        );
      }
    }
  }
}

function* checkMachine({ path, group, isPool }: PlacedGroup, subject: Subject): Generator<Finding> {
  const { cpus, coresPerSocket, memoryMB, dataDisks } = vsphereMachine(group);
  const field = (...inner: Path): Path => [...path, 'machine', ...inner];
  if (cpus % coresPerSocket !== 0 && subject.trusts(field('cpus'))) {
    const message = `${cpus} processors do not fill sockets of ${coresPerSocket} cores. Give a number that divides cpus.`;
    yield errorAt(field('coresPerSocket'), 'invalid-value', message);
  }
  if (memoryMB % 4 !== 0) yield errorAt(field('memoryMB'), 'invalid-value', 'vSphere takes only a multiple of 4.');
  if (!isPool && memoryMB < 2048)
    yield errorAt(field('memoryMB'), 'invalid-value', 'A control plane needs at least 2048.');
  if (dataDisks.length > maxDataDisks) {
    yield errorAt(
      field('dataDisks', maxDataDisks),
      'invalid-value',
      `A machine takes at most ${maxDataDisks} data disks.`,
    );
  }
  const names = dataDisks.map(({ name }, index): [Path, string] => [field('dataDisks', index, 'name'), name]);
  yield* premises.checkDistinct('name', names, subject, 'duplicate-name');
}
