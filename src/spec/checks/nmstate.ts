import { errorAt, type Finding, type Path } from '../findings.ts';
import { fromNmstate, type Nmstate } from '../host-network.ts';
import { familyOf, parseSubnet } from '../subnet.ts';
import { idle } from './cloud.ts';
import { checkDistinct, checkGateway, isWhole } from './premises.ts';
import type { Subject } from './subject.ts';

type Interface = Nmstate['interfaces'][number];

const families = ['ipv4', 'ipv6'] as const;

function isUp({ state = 'up' }: Interface): boolean {
  return state === 'up';
}

/** Those that the host gets, each with its prefix. */
export function placedAddresses(at: Path, { interfaces }: Nmstate): [Path, string][] {
  return interfaces.flatMap((link, index) =>
    families
      .filter((family) => isUp(link) && link[family]?.enabled !== false)
      .flatMap((family) =>
        (link[family]?.address ?? []).map((one, place): [Path, string] => [
          [...at, 'interfaces', index, family, 'address', place, 'ip'],
          `${one.ip}/${one['prefix-length']}`,
        ]),
      ),
  );
}

export function* checkNmstate(at: Path, state: Nmstate, subject: Subject): Generator<Finding> {
  const pathOf = (index: number): Path => [...at, 'interfaces', index];
  const names = state.interfaces.map(({ name }, index): [Path, string] => [[...pathOf(index), 'name'], name]);
  yield* checkDistinct('name', names, subject, 'duplicate-name');
  for (const [index, link] of state.interfaces.entries()) yield* checkInterface(pathOf(index), link, state, subject);
  const isSure = (link: Interface, index: number): boolean =>
    families.every((family) => isWhole([...pathOf(index), family, 'address'], link[family]?.address ?? [], subject));
  if (!isWhole([...at, 'interfaces'], state.interfaces, subject) || !state.interfaces.every(isSure)) return;

  const { links } = fromNmstate(state, '');
  if (!links.some(({ dhcp4, addresses }) => dhcp4 || addresses.some((one) => parseSubnet(one).family === 'ipv4'))) {
    const message = 'No interface that is up has an IPv4 address or asks DHCP for one, and every node needs one.';
    yield { ...errorAt(at, 'invalid-address', message), onKey: true };
    return;
  }
  for (const [index, route] of (state.routes?.config ?? []).entries()) {
    const field = (key: keyof typeof route): Path => [...at, 'routes', 'config', index, key];
    const { destination, 'next-hop-address': via, 'next-hop-interface': name } = route;
    const link = links.find((one) => one.name === name);
    if (!link) {
      const message = `No interface that is up is called ${name}. Name one of ${links.map((one) => one.name).join(', ')}.`;
      yield errorAt(field('next-hop-interface'), 'invalid-value', message);
    } else if (via && familyOf(via) !== parseSubnet(destination).family) {
      yield errorAt(field('next-hop-address'), 'invalid-address', `${via} is not of the family of ${destination}.`);
    } else if (via && !link.dhcp4 && !link.dhcp6 && !link.autoconf && link.addresses.length > 0) {
      yield* checkGateway(field('next-hop-address'), via, link.addresses);
    }
  }
}

function* checkInterface(at: Path, link: Interface, state: Nmstate, { trusts }: Subject): Generator<Finding> {
  const { type, vlan, 'link-aggregation': bond } = link;
  const wrong = (field: string, message: string): Finding => errorAt([...at, field], 'invalid-value', message);
  if (link.description !== undefined) yield idle([...at, 'description'], 'on a host');
  if (!isUp(link)) return;
  for (const family of families.filter((one) => link[one]?.enabled === false && link[one].address?.length)) {
    yield idle([...at, family, 'address'], `while ${family} is not enabled`);
  }
  if (link.identifier === 'mac-address' && !link['mac-address'] && trusts([...at, 'mac-address'])) {
    yield wrong('identifier', 'This finds the interface by its mac-address, and there is none. Add it.');
  }
  for (const [kind, field, section] of [
    ['bond', 'link-aggregation', bond],
    ['vlan', 'vlan', vlan],
  ] as const) {
    if (type === kind && !section && trusts([...at, field]))
      yield errorAt([...at, field], 'missing-field', `${field} is missing. A ${kind} needs it.`);
    if (section && type !== kind && trusts([...at, 'type']))
      yield wrong(field, `This needs "type: ${kind}". Set it, or remove this.`);
  }
  const ports = bond?.port ?? bond?.ports ?? bond?.slaves ?? [];
  if (bond && ports.length === 0) yield wrong('link-aggregation', 'The bond has no port. List its ports under port.');
  for (const key of (['port', 'ports', 'slaves'] as const).filter((one) => bond?.[one] && bond[one] !== ports)) {
    yield idle([...at, 'link-aggregation', key], 'beside the other list of ports');
  }
  for (const name of [...ports, ...(vlan ? [vlan['base-iface']] : [])]) {
    if (name === link.name || state.interfaces.some((other) => other.name === name && !isUp(other))) {
      yield wrong(
        vlan ? 'vlan' : 'link-aggregation',
        `${link.name} cannot lie on ${name}, which is down or is itself.`,
      );
    }
  }
}
