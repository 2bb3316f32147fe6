// What holds on every cloud, and the parts that the checks of AWS and Google Cloud share.
import { ipv4NodeSubnet } from '../addresses.ts';
import { errorAt, type Finding, type Path, refusal, warningAt } from '../findings.ts';
import { hardwareOf } from '../hardware/hardware.ts';
import type { CloudName } from '../providers.ts';
import type { Publishing } from '../publishing.ts';
import { cidrOf, parseSubnet } from '../subnet.ts';
import { either } from '../suggest.ts';
import { type Subject, wholeGroups } from './subject.ts';

const titles: Record<CloudName, string> = { aws: 'AWS', azure: 'Azure', gcp: 'Google Cloud' };

const maxDnsName = 253;

export function idle(path: Path, when: string): Finding {
  return { ...warningAt(path, 'no-effect', `This has no effect ${when}.`), onKey: true };
}

export function* checkCloud(cloud: CloudName, subject: Subject): Generator<Finding> {
  const { spec, trusts } = subject;
  if (spec.networking.ipFamily !== 'ipv4') {
    yield refusal(['networking', 'ipFamily'], `its networks on ${titles[cloud]} have only IPv4`);
  }
  if (spec.networking.dnsSearch) {
    const message = `This has no effect on ${titles[cloud]}, where machines take their search domain from the network.`;
    yield warningAt(['networking', 'dnsSearch'], 'no-effect', message);
  }
  for (const { path, group, isPool } of wholeGroups(subject)) {
    const { architecture, size } = hardwareOf(spec.provider, group.machine) ?? {};
    const at = [...path, 'machine', 'type'];
    if (architecture && architecture !== spec.architecture && trusts(at) && trusts(['architecture'])) {
      const message = `${size} is ${architecture}, and the cluster's other machines or its architecture say ${spec.architecture}. A cluster has one.`;
      yield errorAt(at, 'invalid-value', message);
    }
    if (cloud !== 'azure' && !isPool && group.machine?.spot) {
      const message = "The cloud may take such a machine back at any time, with etcd's data. Use it only for a pool.";
      yield errorAt([...path, 'machine', 'spot'], 'invalid-value', message);
    }
  }
}

/** An install-config has been asked for these already. */
export function* checkRequired(at: Path, fields: Record<string, string>, subject: Subject): Generator<Finding> {
  for (const [field, value] of Object.entries(fields)) {
    if (value === '' && subject.format !== 'install-config' && subject.trusts([...at, field])) {
      yield errorAt([...at, field], 'missing-field', `${field} is missing. Add it under ${at.join('.')}.`);
    }
  }
}

export function* checkPublishing(at: Path, settings: Publishing, { trusts }: Subject): Generator<Finding> {
  const { names, dns, allowedRanges } = settings;
  if (!names && dns === 'user' && trusts([...at, 'baseDomain'])) yield idle([...at, 'dns'], 'without baseDomain');
  if (names && names.internalApi.length > maxDnsName) {
    const message = `With the cluster's name in front, the API's name is longer than ${maxDnsName} characters. Shorten one.`;
    yield errorAt([...at, 'baseDomain'], 'invalid-name', message);
  }
  for (const [service, ranges] of Object.entries(allowedRanges)) {
    if (ranges.length > 0 || !trusts([...at, 'allowedRanges', service, 0])) continue;
    const message = 'This lets nobody in, and slipway needs both the API and SSH. List the range that you come from.';
    yield errorAt([...at, 'allowedRanges', service], 'invalid-value', message);
  }
}

export function* checkZones(at: Path, zones: string[], region: string): Generator<Finding> {
  for (const [index, zone] of zones.entries()) {
    if (zones.indexOf(zone) < index) {
      yield errorAt([...at, index], 'invalid-zone', `${zone} is listed twice. Keep one of the two.`);
    } else if (region && !(zone.startsWith(region) && /^\D/.test(zone.slice(region.length)))) {
      yield errorAt([...at, index], 'invalid-zone', `${zone} is not in the region ${region}. Name one that is.`);
    }
  }
}

export function checkServices(at: Path, endpoints: Record<string, string>, called: string[]): Finding[] {
  return Object.keys(endpoints)
    .filter((service) => !called.includes(service))
    .map((service) => idle([...at, 'serviceEndpoints', service], `for a service other than ${either(called)}`));
}

/** Of a network that slipway makes. The prefixes are the shortest and the longest that will do. */
export function* checkNetworkSize([least, most]: [number, number], { spec, trusts }: Subject): Generator<Finding> {
  const [path, subnet] = [['networking', 'nodeSubnet'], parseSubnet(ipv4NodeSubnet(spec.networking))];
  if (!trusts(path) || (subnet.prefix >= least && subnet.prefix <= most)) return;
  const message = `slipway cuts the cluster's network from ${cidrOf(subnet)}, so it must be from a /${least} to a /${most}.`;
  yield errorAt(path, subnet.prefix < least ? 'subnet-too-large' : 'subnet-too-small', message);
}

/** `limit` leaves room for slipway's own. */
export function* checkTagCount(at: Path, tags: object[], limit: number): Generator<Finding> {
  const count = new Set(tags.flatMap(Object.keys)).size;
  if (count > limit)
    yield errorAt(at, 'invalid-tag', `A resource would get ${count} of these, and the limit is ${limit}.`);
}
