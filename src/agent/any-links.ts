import { type Json, listAt, valueAt } from '../base/json.ts';
import { attempt, run } from '../base/process.ts';
import type { KubeClient } from '../kube/client.ts';
import { textAt } from '../kube/objects.ts';
import type { PodRouting } from '../spec/cloud.ts';
import { cidrOf, type Family, parseSubnets } from '../spec/subnet.ts';
import { cniConfig, offerCniConfig } from './cni.ts';
import { cniFolder } from './contract.ts';
import { coalesced, follow } from './follow.ts';
import { masqueradeRules } from './masquerade.ts';
import { type Peer, peerOf } from './peers.ts';
import { setRoutes } from './routes.ts';
import {
  deviceAddresses,
  deviceArguments,
  macOf,
  type Paths,
  planPaths,
  tunnelDevice,
  tunnelGuard,
  tunnelOverhead,
} from './tunnel.ts';

/** A host's network manager or firewall may remove what it did not make, and says nothing. */
const resyncMs = 15_000;

/** Keeps up the pod network of a node whose peers may be on other links. */
export function connectAcrossLinks(
  client: KubeClient,
  name: string,
  podSubnet: string,
  routing: PodRouting,
): Promise<void> {
  let nodes: Peer[] = [];
  let said: string | undefined;
  const update = coalesced('pod network', async () => {
    const obstacle = await connect(nodes, name, podSubnet, cniFolder, routing);
    if (obstacle && obstacle !== said) console.error(obstacle);
    said = obstacle;
  });
  setInterval(update, resyncMs);
  // Most changes to a Node change nothing here.
  const keyOf = (peers: Peer[]): string =>
    JSON.stringify(peers.map((peer) => [peer.name, peer.ranges.map(cidrOf), peer.addresses]));
  return follow(client, '/api/v1/nodes', (all) => {
    const before = keyOf(nodes);
    nodes = all.map(peerOf);
    if (keyOf(nodes) !== before) update();
  });
}

/** Makes this node's pod network match `nodes`. Gives what keeps its pods from that network, if anything does. */
export async function connect(
  nodes: Peer[],
  name: string,
  podSubnet: string,
  configs: string,
  routing: PodRouting = 'links',
): Promise<string | undefined> {
  const carrier: Family = parseSubnets(podSubnet).some(({ family }) => family === 'ipv4') ? 'ipv4' : 'ipv6';
  const self = nodes.find((node) => node.name === name);
  const address = self?.addresses[carrier];
  if (!self || !address || self.ranges.length === 0)
    return `Waiting for ${name} to have a pod range and an ${carrier} address.`;

  // Where the network routes pods, the node's default route does for all.
  const peers = routing === 'network' ? [] : nodes.filter((node) => node !== self);
  const links = await listed('ip', 'address');
  const own = links.find((link) => listAt(link, 'addr_info').some((entry) => textAt(entry, 'local') === address));
  const mtu = Number(valueAt(own, 'mtu') ?? 1500) - (routing === 'network' ? 0 : tunnelOverhead[carrier]);
  const paths = planPaths(peers, routing === 'links' ? await onLink(peers, links) : new Set(), carrier);

  await run(['nft', '-f', '-'], { input: masqueradeRules(podSubnet) + tunnelGuard(nodes, carrier) });
  const device = links.find((link) => textAt(link, 'ifname') === tunnelDevice);
  // A tunnel that cannot be made, or a node that is out of reach, must not cut off the rest.
  const outcomes = [
    ...(await Promise.allSettled([setTunnel(device, { self, address, mtu }, paths)])),
    ...(await Promise.allSettled([setRoutes(paths.routes)])),
  ];
  // Pods leave room for the tunnel from the start, as a node on another link may join at any time.
  const config = cniConfig(
    self.ranges.map((range) => ({ family: range.family, subnet: cidrOf(range) })),
    mtu,
  );
  const other = await offerCniConfig(configs, config);
  for (const outcome of outcomes) if (outcome.status === 'rejected') throw outcome.reason;
  return other && `Pods here are on the network of ${configs}/${other}. Remove it to give them the cluster's.`;
}

async function listed(program: string, ...args: string[]): Promise<Json[]> {
  return listAt(JSON.parse(await run([program, '-json', ...args])));
}

/** The peers' addresses that the kernel reaches with no router. A VPN's device has none, but takes no pod's packets. */
async function onLink(peers: Peer[], links: Json[]): Promise<Set<string>> {
  const ethernets = links.filter((link) => textAt(link, 'link_type') === 'ether').map((link) => textAt(link, 'ifname'));
  const questions = peers
    .flatMap(({ addresses }) => Object.values(addresses))
    .map((address) => `route get ${address}\n`);
  // It fails if there is no route to one of them, and still answers for the rest.
  const { stdout } = await attempt(['ip', '-json', '-force', '-batch', '-'], { input: questions.join('') });
  const answers = stdout
    .split('\n')
    .filter(Boolean)
    .flatMap((line) => listAt(JSON.parse(line)));
  const direct = answers.filter(
    (route) => !valueAt(route, 'gateway') && !valueAt(route, 'via') && ethernets.includes(textAt(route, 'dev')),
  );
  return new Set(direct.map((route) => textAt(route, 'dst')));
}

/** The device exists only while some node needs it. */
async function setTunnel(
  device: Json | undefined,
  { self, address, mtu }: { self: Peer; address: string; mtu: number },
  { ends, gateways }: Paths,
): Promise<void> {
  const wanted = deviceAddresses(self);
  const present = listAt(device, 'addr_info')
    .filter((entry) => textAt(entry, 'scope') === 'global')
    .map((entry) => `${textAt(entry, 'local')}/${valueAt(entry, 'prefixlen')}`);
  const fits = textAt(device, 'address') === macOf(address) && present.every((each) => wanted.includes(each));
  if (device && (!fits || ends.size === 0)) await run(['ip', 'link', 'delete', tunnelDevice]);
  if (ends.size === 0) return;
  if (!fits) await run(['ip', ...deviceArguments(address)]);

  const batch = (program: string, lines: string[]): Promise<string> =>
    run([program, '-force', '-batch', '-'], { input: lines.map((line) => `${line}\n`).join('') });
  const dev = `dev ${tunnelDevice}`;
  const staleEnds = (await listed('bridge', 'fdb', 'show', 'dev', tunnelDevice))
    .filter((entry) => textAt(entry, 'dst'))
    .map((entry) => textAt(entry, 'mac'))
    .filter((mac) => !ends.has(mac));
  await batch('bridge', [
    ...staleEnds.map((mac) => `fdb delete ${mac} ${dev}`),
    ...[...ends].map(([mac, end]) => `fdb replace ${mac} ${dev} dst ${end} self permanent`),
  ]);
  const staleGateways = (await listed('ip', 'neighbour', 'show', 'dev', tunnelDevice, 'nud', 'permanent'))
    .map((entry) => textAt(entry, 'dst'))
    .filter((gateway) => !gateways.has(gateway));
  await batch('ip', [
    `link set ${dev} mtu ${mtu} up`,
    ...wanted.map((each) => `address replace ${each} ${dev}${each.includes(':') ? ' nodad' : ''}`),
    ...staleGateways.map((gateway) => `neighbour delete ${gateway} ${dev}`),
    ...[...gateways].map(([gateway, mac]) => `neighbour replace ${gateway} lladdr ${mac} ${dev} nud permanent`),
  ]);
}
