import { errorAt, type Finding, type Path } from '../findings.ts';
import { hostIdentity, nodesOf } from '../nodes.ts';
import { machineOrigin, providerNameOf } from '../providers.ts';
import { maxNodes } from '../rules.ts';
import { cidrOf, holds, overlap, parseSubnet, parseSubnets } from '../subnet.ts';
import { countNodes, type Subject, wholeGroups } from './subject.ts';
import { placedVirtualAddresses } from './virtual-addresses.ts';

/** The user's own machines: that there is one for each node, and that no two are the same. */
export function* checkHosts(subject: Subject): Generator<Finding> {
  const { spec, trusts, nameOf } = subject;
  if (!trusts(['provider'])) return;
  const isGiven = machineOrigin(spec) === 'given';
  const generated = countNodes(spec) > maxNodes ? [] : nodesOf(spec).filter(({ host }) => !host?.name);
  const owners = new Map(generated.map(({ name, pool }) => [`name ${name}`, `A node of ${pool}`]));
  for (const { path, group } of wholeGroups(subject)) {
    if (!isGiven && group.hosts) {
      const message = `Only the ssh provider installs on hosts. ${providerNameOf(spec.provider) === 'baremetal' ? 'List them under provider.baremetal.hosts' : 'Add "provider: ssh"'}, or remove them.`;
      yield { ...errorAt([...path, 'hosts'], 'needs-ssh', message), onKey: true };
    } else if (isGiven && !group.hosts && group.count > 0 && trusts([...path, 'hosts'])) {
      const message = 'The ssh provider needs a host for each node. Add them, as in "hosts: [admin@192.0.2.10]".';
      yield errorAt([...path, 'hosts'], 'missing-field', message);
    }
    for (const [index, { ssh, name, address }] of (group.hosts ?? []).entries()) {
      const at = [...path, 'hosts', index];
      const machine = hostIdentity({ ssh });
      const marks = [['ssh', machine], ['name', name], ...(address?.split(',') ?? []).map((one) => ['address', one])];
      for (const [field = '', value] of marks.filter(([, mark]) => mark !== undefined)) {
        const owner = owners.get(`${field} ${value}`);
        if (owner === undefined) owners.set(`${field} ${value}`, nameOf(at));
        else if (field === 'ssh')
          yield errorAt(at, 'duplicate-host', `${owner} is also ${value}. A host runs one node.`);
        else yield errorAt([...at, field], 'duplicate-host', `${owner} also has the ${field} ${value}. Change one.`);
      }
    }
  }
}

/** Machines' addresses must not be taken for those of pods or Services. */
export function* checkMachineAddresses(subject: Subject): Generator<Finding> {
  const { spec, trusts } = subject;
  if (machineOrigin(spec) === 'local') return;
  const { apiServer, machineSubnets = [] } = spec.networking;
  const inner = (['podSubnet', 'serviceSubnet'] as const)
    .filter((field) => trusts(['networking', field]))
    .flatMap((field) => parseSubnets(spec.networking[field]).map((subnet) => ({ field, subnet })));
  const use = { podSubnet: "the pods' range", serviceSubnet: "the Services' range" };
  for (const [index, cidr] of machineSubnets.entries()) {
    const other = inner.find(({ subnet }) => overlap(subnet, parseSubnet(cidr)));
    if (!other) continue;
    const message = `${cidr} overlaps ${use[other.field]} ${cidrOf(other.subnet)}. Give one of them another range.`;
    yield errorAt(['networking', 'machineSubnets', index], 'overlapping-subnets', message);
  }
  const ofHosts = wholeGroups(subject).flatMap(({ path, group }) =>
    (group.hosts ?? []).flatMap(({ address }, index) =>
      (address?.split(',') ?? []).map((one): [Path, string] => [[...path, 'hosts', index, 'address'], one]),
    ),
  );
  const virtual = placedVirtualAddresses(spec).map(({ path, address }): [Path, string] => [path, address]);
  const { endpointAddress } = apiServer;
  const ofBalancer: [Path, string][] = endpointAddress
    ? [[['networking', 'apiServer', 'endpointAddress'], endpointAddress]]
    : [];
  for (const [path, address] of [...ofHosts, ...virtual, ...ofBalancer]) {
    const other = inner.find(({ subnet }) => holds(subnet, address));
    if (!other) continue;
    const message = `${address} lies in ${use[other.field]} ${cidrOf(other.subnet)}. Give that another range.`;
    yield errorAt(path, 'overlapping-subnets', message);
  }
  const dialled = wholeGroups(subject).flatMap(({ group }) => group.hosts ?? []);
  const taken = [...dialled.map(hostIdentity), ...ofHosts.map(([, address]) => address)];
  for (const [path, address] of virtual.filter(([, one]) => taken.includes(one))) {
    const message = `${address} is a host's own address. Give a spare one, which no machine has.`;
    yield errorAt(path, 'invalid-endpoint', message);
  }
}
