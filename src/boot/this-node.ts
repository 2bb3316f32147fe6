import { readFile } from 'node:fs/promises';
import { bootAssetsFolder, type NodeSettings } from '../assets/boot/plan.ts';
import { Assets } from '../assets/graph.ts';
import { type PlacedNode, topologyOf } from '../assets/topology.ts';
import type { Task } from '../base/events.ts';
import type { DriverSupply } from '../node/devices/driver.ts';
import { installDevices } from '../node/devices/install.ts';
import { installExtraImages, installRuntime } from '../node/install.ts';
import { proxyVariables } from '../node/proxy.ts';
import type { Machine } from '../providers/provider.ts';
import { addressOf, type HostFacts, surveyHost, traitsOf } from '../providers/survey.ts';
import { bundledDriver } from '../release/bundle/drivers.ts';
import { unpackedRelease } from '../release/bundle/unpacked.ts';
import { installFolder, systemPath } from '../release/layout.ts';
import { familiesOf } from '../spec/addresses.ts';
import { dnsLabelPattern, maxHostName } from '../spec/rules.ts';
import type { Networking, NodeGroup } from '../spec/spec.ts';
import type { Identity, Progress } from './progress.ts';

/** Commands run among the machine's own mounts: the bundle's Node.js sees another /usr/share. */
export const machine: Machine = {
  name: 'this machine',
  env: { PATH: systemPath },
  wrap: (command) => ['nsenter', '--target', '1', '--mount', '--', ...command],
};

/** What this machine is to be. */
export interface Part {
  pool: string;
  group: NodeGroup;
  /** It is the cluster's first control plane. */
  founds?: boolean;
}

/** The node, and the assets of a cluster in which it knows no other. */
export interface ThisNode {
  node: PlacedNode;
  assets: Assets;
}

export async function thisNode(
  { spec, versions }: NodeSettings,
  { pool, group, founds }: Part,
  progress: Progress,
  task: Task,
): Promise<ThisNode> {
  const facts = await surveyHost(machine, task);
  const identity = progress.notes.identity ?? identityOf(facts, spec.networking);
  await progress.note({ identity });
  const { name, ipv4, ipv6 } = identity;
  const address = ipv6 && familiesOf(spec.networking)[0] === 'ipv6' ? ipv6 : ipv4;
  const role = pool === 'control-plane' ? 'control-plane' : 'worker';
  const node: PlacedNode = { name, address, ipv4, ipv6, role, pool, index: 0, group };
  task.progress(`this is ${name} at ${address}, on ${facts.system.name}`);
  if (facts.firewall) {
    const message = `${facts.firewall} is active, and must let through the cluster's ports and its pods' traffic.`;
    task.emit({ type: 'warning', code: 'host-firewall', message });
  }
  const planned = topologyOf(spec);
  const topology = {
    ...planned,
    nodes: [node],
    controlPlanes: founds ? ([node] as [PlacedNode]) : planned.controlPlanes,
  };
  return { node, assets: new Assets(bootAssetsFolder, { spec, versions, topology, traits: traitsOf([facts]) }) };
}

function identityOf(facts: HostFacts, networking: Networking): Identity {
  const [ipv4 = '', ipv6] = addressOf(facts, networking).split(',');
  return { name: nodeName(facts.hostname, ipv4), ipv4, ipv6 };
}

/** The host's name, unless no node can have that or every unnamed machine has it. */
export function nodeName(hostname: string, ipv4: string): string {
  const name = hostname.toLowerCase();
  const labels = name.split('.');
  const isValid = name.length <= maxHostName && labels.every((label) => dnsLabelPattern.test(label));
  return isValid && !/^localhost[46]?(\.|$)/.test(name) ? name : `node-${ipv4.replaceAll('.', '-')}`;
}

export async function startRuntime({ node, assets }: ThisNode, task: Task): Promise<void> {
  const { traits, versions } = assets.inputs;
  const version = versions.kubernetes;
  const release = await unpackedRelease(installFolder, version);
  const supply: DriverSupply = { installer: async (device) => bundledDriver(device, release), allowsPackages: true };
  await installDevices(machine, { group: node.group, traits, supply }, task);
  task.progress('starting containerd');
  const images = await readFile(`${installFolder}/images/${version}.tar`);
  await installRuntime(machine, assets, { node, images, proxy: proxyVariables({}, assets.inputs) }, task);
  await installExtraImages(machine, release, task);
}
