import { SlipwayError } from '../../../base/errors.ts';
import type { Found, Made, ResourceKind } from '../../cloud/graph/kind.ts';
import { notOurs } from '../../cloud/graph/reader.ts';
import type { Google, GoogleCall } from '../api/client.ts';
import { pathIn, urlOf } from '../api/compute.ts';
import { Dns, isSameSet, type RecordSet, type Zone } from '../api/dns.ts';
import { ownerLabel, type Place } from '../place.ts';
import { balancerName, type Side } from './balancers.ts';
import type { ComputeKind } from './compute-kind.ts';

interface Records {
  zone: string;
  records: RecordSet[];
}

export type DnsKind = ResourceKind<Google, { host: string }, Records>;

const ttl = 60;
const changing = (verb: string): string[] => ['dns.changes.create', `dns.resourceRecordSets.${verb}`];
/** A TXT record comes back in quotes. */
const dataOf = ({ rrdatas = [] }: RecordSet): string => rrdatas.join(' ').replaceAll('"', '');
const read = ['dns.managedZones.list', 'dns.resourceRecordSets.list'];

function addressRecord(name: string, side: Side, place: Place, addresses: ComputeKind, made: Made): RecordSet {
  const { address = '' } = made.get(addresses, balancerName(place, side)).state;
  return { name: `${name}.`, type: 'A', ttl, rrdatas: [address] };
}

/** How records are compared and mended, in either zone. */
function mending(
  dns: Dns,
  wantedOf: (host: string, made: Made) => RecordSet[],
): Pick<DnsKind, 'differences' | 'update'> {
  const wrong = ({ records }: Records, host: string, made: Made): RecordSet[] =>
    wantedOf(host, made).filter((one) => !records.some((has) => isSameSet(has, one) && dataOf(has) === dataOf(one)));
  return {
    differences: ({ state }, { body }, made) =>
      wrong(state, body.host, made).map((one) => `its ${one.type} record is not ${dataOf(one)}`),
    update({ state }, { body }, step): Promise<void> {
      const additions = wrong(state, body.host, step.made);
      const deletions = state.records.filter((has) => additions.some((one) => isSameSet(has, one)));
      return dns.change(state.zone, deletions, additions, step);
    },
  };
}

/** Leads one name to the internal balancer. A wider zone would hide the user's own names from the whole network. */
export function privateZoneKind(place: Place, addresses: ComputeKind): DnsKind {
  const dns = new Dns(place.project);
  const foundOf = async (zone: Zone, call: GoogleCall): Promise<Found<Records>> => {
    const { name } = zone;
    const isOurs = place.isMarked(zone);
    const records = isOurs ? await dns.records(name, undefined, call) : [];
    return { name, id: name, whose: isOurs ? 'ours' : 'foreign', state: { zone: name, records } };
  };
  return {
    name: 'dns-zone',
    actions: {
      read,
      create: ['dns.managedZones.create', 'dns.networks.bindPrivateDNSZone', ...changing('create')],
      update: changing('update'),
      delete: ['dns.managedZones.delete', ...changing('delete')],
    },
    deletedAfter: ['machine'],
    list: async (call) => Promise.all((await dns.zones(call)).map((zone) => foundOf(zone, call))),
    async find({ name, body: { host } }, call): Promise<Found<Records> | undefined> {
      const zones = await dns.zones(call);
      const own = zones.find((zone) => zone.name === name);
      if (own) return foundOf(own, call);
      const rival = zones.find(
        ({ dnsName, privateVisibilityConfig }) =>
          dnsName === `${host}.` &&
          privateVisibilityConfig?.networks.some(({ networkUrl }) => pathIn(networkUrl) === place.network),
      );
      if (rival) throw notOurs({ kind: { name: 'private DNS zone' }, name: `${rival.name} for ${host}` });
      return undefined;
    },
    async create({ name, body: { host } }, call): Promise<undefined> {
      const { mark: description, labels, network } = place;
      const privateVisibilityConfig = { networks: [{ networkUrl: urlOf(network) }] };
      const zone = { name, dnsName: `${host}.`, description, labels, visibility: 'private', privateVisibilityConfig };
      await dns.createZone(zone, call);
    },
    ...mending(dns, (host, made) => [addressRecord(host, 'internal', place, addresses, made)]),
    async delete({ name }, call): Promise<void> {
      const records = await dns.records(name, undefined, call);
      const top = records.find(({ type }) => type === 'SOA')?.name;
      const added = records.filter((one) => one.name !== top || !['SOA', 'NS'].includes(one.type));
      await dns.change(name, added, [], call);
      await dns.deleteZone(name, call);
    },
  };
}

/** The API's name in the user's public zone. A record takes no mark, so a TXT record of the same name is one. */
export function publicRecordKind(place: Place, api: string, addresses: ComputeKind): DnsKind {
  const dns = new Dns(place.project);
  const name = `${api}.`;
  const markStart = `${ownerLabel}=${place.id},address=`;
  const isMark = (one: RecordSet): boolean => one.type === 'TXT' && dataOf(one).startsWith(markStart);
  /** The innermost first, which is the one that answers for the name. */
  const zonesAbove = async (call: GoogleCall): Promise<Zone[]> =>
    (await dns.zones(call))
      .filter(({ visibility, dnsName }) => visibility === 'public' && name.endsWith(`.${dnsName}`))
      .sort((a, b) => b.dnsName.length - a.dnsName.length);
  const theZone = async (call: GoogleCall): Promise<string> => onlyZone(await zonesAbove(call), api, place);
  const foundIn = async (zone: string, call: GoogleCall): Promise<Found<Records>[]> => {
    const records = await dns.records(zone, name, call);
    const whose = records.some(isMark) ? 'ours' : 'foreign';
    return records.length === 0 ? [] : [{ name: api, id: `${zone}/${name}`, whose, state: { zone, records } }];
  };
  const wantedOf = (host: string, made: Made): RecordSet[] => {
    const record = addressRecord(host, 'external', place, addresses, made);
    return [record, { name, type: 'TXT', ttl, rrdatas: [`"${markStart}${dataOf(record)}"`] }];
  };
  return {
    name: 'dns-record',
    actions: { read, create: changing('create'), update: changing('update'), delete: changing('delete') },
    list: async (call) => (await Promise.all((await zonesAbove(call)).map((zone) => foundIn(zone.name, call)))).flat(),
    find: async (_, call) => (await foundIn(await theZone(call), call))[0],
    async create(_, step): Promise<undefined> {
      await dns.change(await theZone(step), [], wantedOf(api, step.made), step);
    },
    ...mending(dns, wantedOf),
    async delete({ state: { zone } }, call): Promise<void> {
      const records = await dns.records(zone, name, call);
      const mark = records.find(isMark);
      // One that has been pointed elsewhere, as at a successor, is the user's now.
      const ours = mark
        ? records.filter((one) => one === mark || (one.type === 'A' && markStart + dataOf(one) === dataOf(mark)))
        : [];
      await dns.change(zone, ours, [], call);
    },
  };
}

function onlyZone([first, second]: Zone[], name: string, { gcp }: Place): string {
  if (first && first.dnsName !== second?.dnsName) return first.name;
  const message = first
    ? `The project ${gcp.project} has the public DNS zones ${first.name} and ${second?.name}, and either could hold ${name}.`
    : `The project ${gcp.project} has no public DNS zone that could hold ${name}.`;
  throw new SlipwayError('cloud-lacks', message, {
    kind: 'infrastructure',
    hint: `Have one zone for ${gcp.baseDomain} in Cloud DNS, or set provider.gcp.dns to user and make the records yourself.`,
  });
}
