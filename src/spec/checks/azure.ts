import { asText, type JsonObject, listAt, valueAt } from '../../base/json.ts';
import { ipv4NodeSubnet } from '../addresses.ts';
import { type AzureMachine, azureMachine, azureSettings } from '../azure.ts';
import * as azureRules from '../azure-rules.ts';
import { errorAt, type Finding, type Path, quote, warningAt } from '../findings.ts';
import { isOnAzure } from '../providers.ts';
import { cidrOf, familyOf, overlap, parseSubnet, parseSubnets } from '../subnet.ts';
import { groupsOf, type PlacedGroup, type Subject } from './subject.ts';

const settingsPath: Path = ['provider', 'azure'];

/** What depends on several of Azure's settings. What a cloud offers is for the provider to check. */
export function* checkAzure(subject: Subject): Generator<Finding> {
  const { spec, trusts, nameOf } = subject;
  if (!isOnAzure(spec)) return;
  yield* checkSettings(subject);
  const groups = groupsOf(spec).filter(({ parent }) => !parent);
  const subnetPath = ({ path }: PlacedGroup): Path => [...path, 'machine', 'subnetId'];
  const lender = groups.find(({ group }) => azureMachine(group).subnetId);
  for (const placed of groups) {
    yield* checkMachine(placed);
    if (!lender || azureMachine(placed.group).subnetId || !trusts(subnetPath(placed))) continue;
    const message = `${nameOf(subnetPath(lender))} names a subnet of your own, so every group must. Add one here.`;
    yield errorAt(subnetPath(placed), 'missing-field', message);
  }
}

function* checkSettings({ spec, trusts }: Subject): Generator<Finding> {
  const { cloud, identity, addressSpace, dnsPrefix } = azureSettings(spec);
  const at = (...path: string[]): Path => [...settingsPath, ...path];
  const ways = [at('cloud', 'portalUrl'), at('cloud', 'endpoints', 'resourceManagerEndpoint')];
  const isFound = cloud.portalUrl ?? cloud.endpoints.resourceManagerEndpoint;
  if (cloud.name === 'AzureStackCloud' && !isFound && ways.every(trusts)) {
    const message = "A Hub is found by its portal's URL. Give it, as in https://portal.local.example.com/.";
    yield errorAt(at('cloud', 'portalUrl'), 'missing-field', message);
  }
  const wrongPrefix = trusts(at('dnsPrefix')) && azureRules.dnsPrefix(dnsPrefix);
  if (wrongPrefix) yield errorAt(['name'], 'invalid-name', `${wrongPrefix} Or give provider.azure.dnsPrefix.`);
  if (identity.clientSecret && identity.certificateFile) {
    const message = 'The service principal has a secret and a certificate. Keep one of the two.';
    yield errorAt(at('identity', 'certificateFile'), 'invalid-value', message);
  }
  if (identity.userAssigned && !identity.managed) {
    yield warningAt(at('identity', 'userAssigned'), 'no-effect', 'This has no effect without a managed identity.');
  }
  const nodes = parseSubnet(ipv4NodeSubnet(spec.networking));
  const space = addressSpace && !azureMachine(spec.controlPlane).subnetId ? parseSubnet(addressSpace) : nodes;
  if ((!overlap(space, nodes) || space.prefix > nodes.prefix) && trusts(['networking', 'nodeSubnet'])) {
    const message = `The nodes' range ${cidrOf(nodes)} does not lie in this. Set networking.nodeSubnet to one that does.`;
    yield errorAt(at('addressSpace'), 'invalid-subnet', message);
  }
  for (const field of ['podSubnet', 'serviceSubnet'] as const) {
    const ranges = trusts(['networking', field]) ? parseSubnets(spec.networking[field]) : [];
    if (!addressSpace || !ranges.some((range) => overlap(range, parseSubnet(addressSpace)))) continue;
    const message = `The virtual network ${addressSpace} overlaps ${spec.networking[field]}, the range for ${field === 'podSubnet' ? 'pods' : 'Services'}. Give those another range.`;
    yield errorAt(at('addressSpace'), 'overlapping-subnets', message);
  }
}

function* checkMachine({ path, group, isPool }: PlacedGroup): Generator<Finding> {
  const machine = azureMachine(group);
  const at = (field: keyof AzureMachine): Path => [...path, 'machine', field];
  const wrong = (field: keyof AzureMachine, message: string): Finding => errorAt(at(field), 'invalid-value', message);
  const isScaleSet = machine.set === 'scaleSet';
  if (isScaleSet && !isPool) yield wrong('set', 'Control planes are single machines. Use availabilitySet.');
  if (machine.image && machine.customImage) yield wrong('customImage', 'A machine has one image. Keep one of the two.');
  for (const field of isScaleSet ? [] : (['spot', 'publicAddresses'] as const)) {
    if (machine[field]) yield wrong(field, 'Only a scale set can have this. Make the pool one, or remove it.');
  }
  for (const field of isPool ? (['etcdDisk', 'firstAddress'] as const) : []) {
    if (machine[field]) yield wrong(field, 'Only the control plane can have this. Remove it.');
  }
  const idle = isScaleSet ? 'updateDomains' : 'singlePlacementGroup';
  if (machine[idle]) {
    yield warningAt(at(idle), 'no-effect', `This has no effect ${isScaleSet ? 'in' : 'outside'} a scale set.`);
  }
  if (machine.firstAddress && familyOf(machine.firstAddress) !== 'ipv4') {
    yield wrong('firstAddress', 'Give an IPv4 address.');
  }
}

/** Looks at the config before a rehearsal drops its machines, as Linux nodes are no copy of these. */
export function checkWindows(document: JsonObject): Finding[] {
  const groups = [
    { path: ['controlPlane'], group: document.controlPlane, name: 'The control plane' },
    ...listAt(document, 'pools').map((group, index) => ({
      path: ['pools', index],
      group,
      name: `The pool ${quote(asText(valueAt(group, 'name') ?? 'worker'))}`,
    })),
  ];
  return groups
    .filter(({ group }) => valueAt(group, 'machine', 'os') === 'windows')
    .map(({ path, name }) => {
      const message = `${name} is for Windows, and slipway makes only Linux nodes. Remove it, or make it a Linux one.`;
      return errorAt([...path, 'machine', 'os'], 'windows-pool', message);
    });
}
