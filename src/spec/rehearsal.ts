import { digestOf } from '../base/digest.ts';
import { isJsonObject, type Json, type JsonObject } from '../base/json.ts';
import { type Finding, type Path, partAt, warningAt } from './findings.ts';
import { balancerName, usualName } from './nodes.ts';
import { localProviders, providerNames } from './providers.ts';
import { maxClusterName, maxHostName } from './rules.ts';
import type { ClusterSpec } from './spec.ts';

const ownEndpoint = "a rehearsal's API is published on this host";

const lost: [Path, string][] = [
  [['proxy'], "a rehearsal goes out by this host's proxy settings"],
  [['certificateAuthority'], 'a rehearsal has keys of its own'],
  [['sshKeys'], '"slipway shell" enters the nodes of a rehearsal'],
  [['bundleUrl'], 'no machine of a rehearsal boots by itself'],
  [['networking', 'machineSubnets'], "a rehearsal's nodes get a local network"],
  [['networking', 'apiServer', 'endpoint'], ownEndpoint],
  [['networking', 'apiServer', 'endpointAddress'], ownEndpoint],
  [['networking', 'apiServer', 'virtualAddress'], ownEndpoint],
  [['networking', 'ingress'], "slipway's local balancer serves a rehearsal's Services"],
];

/** A model has no one field for each of these, so the warning says what is meant. */
const lostOnAzure: [key: string, what: string, reason: string][] = [
  ['cloud', 'The cloud', 'a rehearsal calls none'],
  ['podNetwork', "Azure's routing of pods", "local nodes route each other's pods themselves"],
  ['private', 'Who can reach the API', ownEndpoint],
  ['loadBalancer', "Azure's balancer", "slipway's local one serves Services"],
  ['cloudProvider', 'What azure.json says of back-off, rate limits and metadata', 'no cloud controller runs'],
  ['addons', 'What is set for the cloud controller and the disk driver', 'neither runs'],
];

const lostOnCloud: [key: string, what: string, reason: string][] = [
  ['allowedRanges', 'Who can reach the API', ownEndpoint],
  ['addons', 'What is set for the cloud controller and the disk driver', 'neither runs'],
];

const thisHost: Partial<Record<string, string>> = { x64: 'amd64', arm64: 'arm64' };

/** Whether `provider`, given beside a config, asks for a local copy of a cluster that lives elsewhere. */
export function isRehearsal(document: JsonObject, provider: string | undefined): boolean {
  const isLocal = (name: unknown): boolean => localProviders.some((local) => local === name);
  const named = isJsonObject(document.provider) ? Object.keys(document.provider) : [document.provider];
  return isLocal(provider) && providerNames.some((name) => named.includes(name) && !isLocal(name));
}

/** The config without what only the real site has, and a warning for each such part. */
export function rehearse(original: JsonObject): { document: JsonObject; findings: Finding[] } {
  const document = structuredClone(original);
  const findings: Finding[] = [];
  const drop = (path: Path, reason?: string, what = 'This'): Json | undefined => {
    const [owner, key] = [partAt(document, path.slice(0, -1)), String(path.at(-1))];
    if (!isJsonObject(owner)) return undefined;
    const value = owner[key] ?? undefined;
    delete owner[key];
    if (value !== undefined && reason) {
      findings.push({ ...warningAt(path, 'not-rehearsed', `${what} is not rehearsed: ${reason}.`), onKey: true });
    }
    return value;
  };
  for (const [key, what, reason] of lostOnAzure) drop(['provider', 'azure', key], reason, what);
  for (const cloud of ['aws', 'gcp', 'vsphere']) {
    for (const [key, what, reason] of lostOnCloud) drop(['provider', cloud, key], reason, what);
  }
  drop(['provider'], 'the machines are local, and get none of its settings or credentials', 'The provider');
  drop(
    ['architecture'],
    document.architecture === thisHost[process.arch] ? undefined : "nodes have this host's processor",
  );
  for (const [path, reason] of lost) drop(path, reason);
  const pools = Array.isArray(document.pools) ? document.pools.map((_, index) => ['pools', index]) : [];
  for (const path of [['controlPlane'], ...pools]) {
    drop([...path, 'machine'], 'local nodes share this host, whatever their size and zone', "The machines' type");
    const hosts = drop([...path, 'hosts'], 'each host becomes a local node, with the usual name and address');
    const group = partAt(document, path);
    if (Array.isArray(hosts) && isJsonObject(group)) group.count ??= hosts.length;
  }
  return { document, findings };
}

const suffix = '-rehearsal';

/** A rehearsal that was converted or stored is a local cluster like any other, but for its name. */
export function isRehearsalName(name: string): boolean {
  return name.endsWith(suffix);
}

/** `<name>-rehearsal`. Where that is too long, the name's end gives way to a digest, so that two clusters stay apart. */
export function rehearsalName({ name, controlPlane, pools }: ClusterSpec): string {
  const endings = [
    controlPlane.count > 1 ? balancerName('') : '',
    ...pools.map((pool) => usualName('', pool.name, Math.max(0, pool.count - 1), pool.numbered)),
  ];
  const room = Math.min(maxClusterName, ...endings.map(({ length }) => maxHostName - length)) - suffix.length;
  if (name.length <= room) return name + suffix;
  const digest = digestOf(name).slice(0, 4);
  return `${name.slice(0, Math.max(1, room - 5)).replace(/[-.]+$/, '')}-${digest}${suffix}`;
}
