// A machine's static network, from either form in which a config gives it.
import type * as z from 'zod';
import type { JsonObject } from '../base/json.ts';
import { everywhere } from './addresses.ts';
import { asJson } from './as-json.ts';
import type { nmstateSchema } from './formats/nmstate.ts';
import type { premisesFields } from './formats/premises.ts';
import { familyOf } from './subnet.ts';

export type StaticNetwork = z.output<ReturnType<typeof premisesFields>['staticNetwork']>;

export type Nmstate = z.output<ReturnType<typeof nmstateSchema>>;

export interface Route {
  /** A range. */
  to: string;
  via: string | undefined;
  metric?: number | undefined;
  table?: number | undefined;
}

export interface Link {
  name: string;
  /** An Ethernet port that has one is found by it, and not by its name. */
  macAddress?: string | undefined;
  mtu?: number | undefined;
  /** Each with its prefix. */
  addresses: string[];
  dhcp4: boolean;
  dhcp6: boolean;
  /** Whether it takes an IPv6 address from routers' advertisements. By default the system decides. */
  autoconf?: boolean | undefined;
  /** What it does not take from DHCP. */
  declines?: { dns: boolean; routes: boolean };
  /** Whether a boot goes on before it has an address. */
  isOptional?: boolean;
  routes: Route[];
  /** `options` have the kernel's names. */
  bond?: { mode: string; ports: string[]; options: Record<string, string | number | undefined> } | undefined;
  vlan?: { id: number; link: string } | undefined;
}

export interface HostNetwork {
  links: Link[];
  nameservers: string[];
  search: string[];
}

export function withoutPrefix(address: string): string {
  return address.replace(/\/.*/, '');
}

/** `card` is the port that has the addresses. */
export function fromStaticNetwork(
  { addresses, gateway, nameservers }: StaticNetwork,
  card: Pick<Link, 'name' | 'macAddress'>,
): HostNetwork {
  const routes = gateway ? [{ to: everywhere[familyOf(gateway) ?? 'ipv4'], via: gateway }] : [];
  return { links: [{ ...card, addresses, dhcp4: false, dhcp6: false, routes }], nameservers, search: [] };
}

/**
 * Ports are named by the OS, and a config may have been written for another. So where there is only one, it is taken to
 * be the one that the host boots from, unless `identifier: name` says otherwise.
 */
export function fromNmstate(state: Nmstate, bootMac: string): HostNetwork {
  const routes = state.routes?.config ?? [];
  const links = state.interfaces
    .filter((link) => (link.state ?? 'up') === 'up')
    .map(({ name, mtu, vlan, 'link-aggregation': bond, 'mac-address': macAddress, ...families }): Link => {
      const [ipv4, ipv6] = [families.ipv4, families.ipv6].map((one) => (one?.enabled === false ? undefined : one));
      return {
        name,
        macAddress,
        mtu,
        addresses: [ipv4, ipv6].flatMap((one) => one?.address ?? []).map((one) => `${one.ip}/${one['prefix-length']}`),
        dhcp4: ipv4?.dhcp ?? false,
        dhcp6: ipv6?.dhcp ?? false,
        autoconf: families.ipv6?.enabled === false ? false : families.ipv6?.autoconf,
        declines: {
          dns: [ipv4, ipv6].some((one) => one?.['auto-dns'] === false),
          routes: [ipv4, ipv6].some((one) => one?.['auto-routes'] === false || one?.['auto-gateway'] === false),
        },
        routes: routes
          .filter((route) => route['next-hop-interface'] === name)
          .map(({ destination: to, 'next-hop-address': via, metric, 'table-id': table }) => {
            return { to, via, metric, table: table || undefined };
          }),
        bond: bond && {
          mode: bond.mode,
          ports: bond.port ?? bond.ports ?? bond.slaves ?? [],
          options: { ...bond.options },
        },
        vlan: vlan && { id: vlan.id, link: vlan['base-iface'] },
      };
    });
  const implied = new Set(links.flatMap(({ bond, vlan }) => bond?.ports ?? vlan?.link ?? []));
  for (const name of implied) {
    if (!links.some((link) => link.name === name))
      links.push({ name, addresses: [], dhcp4: false, dhcp6: false, routes: [] });
  }
  const [port, another] = links.filter(({ bond, vlan }) => !bond && !vlan);
  const isByName = state.interfaces.some(({ identifier }) => identifier === 'name');
  if (port && !another && !isByName) port.macAddress ??= bootMac;
  const { server = [], search = [] } = state['dns-resolver']?.config ?? {};
  return { links, nameservers: server, search };
}

/** The Ethernet ports that carry a link, which may be one itself. */
export function portsUnder(link: Link, links: Link[]): Link[] {
  const named = (names: string[]): Link[] => links.filter(({ name }) => names.includes(name));
  return (link.vlan ? named([link.vlan.link]) : [link]).flatMap((one) => (one.bond ? named(one.bond.ports) : one));
}

/** Without their prefixes. Those of the link with the default route come first. */
export function addressesIn({ links }: HostNetwork): string[] {
  const leadsOut = (link: Link): boolean => link.routes.some(({ to }) => to === everywhere.ipv4);
  return [...links.filter(leadsOut), ...links.filter((link) => !leadsOut(link))]
    .flatMap(({ addresses }) => addresses)
    .map(withoutPrefix);
}

const bondParameters: Record<string, string> = {
  miimon: 'mii-monitor-interval',
  updelay: 'up-delay',
  downdelay: 'down-delay',
  min_links: 'min-links',
  lacp_rate: 'lacp-rate',
  xmit_hash_policy: 'transmit-hash-policy',
  ad_select: 'ad-select',
  fail_over_mac: 'fail-over-mac-policy',
  primary: 'primary',
  primary_reselect: 'primary-reselect-policy',
};

/** cloud-init's network config, version 2, which is netplan's. */
export function cloudInitNetwork({ links, nameservers, search }: HostNetwork): JsonObject {
  const describe = (link: Link): object => {
    const { name, macAddress, mtu, addresses, dhcp4, dhcp6, declines, bond, vlan } = link;
    const overrides = { 'use-dns': !declines?.dns, 'use-routes': !declines?.routes };
    const isPort = !bond && !vlan;
    const isAddressed = addresses.length > 0 || dhcp4 || dhcp6;
    const options = Object.entries(bond?.options ?? {}).map(([option, value]) => [bondParameters[option], value]);
    return {
      ...(isPort ? macAddress && { match: { macaddress: macAddress }, 'set-name': name } : { macaddress: macAddress }),
      ...(bond && { interfaces: bond.ports, parameters: { mode: bond.mode, ...Object.fromEntries(options) } }),
      ...vlan,
      mtu,
      dhcp4,
      dhcp6,
      // As the installer asked, so that the lease stays the same.
      'dhcp-identifier': dhcp4 ? 'mac' : undefined,
      optional: link.isOptional,
      'accept-ra': link.autoconf,
      ...((declines?.dns || declines?.routes) && { 'dhcp4-overrides': overrides, 'dhcp6-overrides': overrides }),
      ...(addresses.length > 0 && { addresses }),
      ...(link.routes.length > 0 && {
        routes: link.routes.map((route) => ({ ...route, scope: route.via ? undefined : 'link' })),
      }),
      ...(isAddressed && nameservers.length + search.length > 0 && { nameservers: { addresses: nameservers, search } }),
    };
  };
  const section = (isOfKind: (link: Link) => unknown): object | undefined =>
    links.some(isOfKind)
      ? Object.fromEntries(links.filter(isOfKind).map((link) => [link.name, describe(link)]))
      : undefined;
  return asJson({
    version: 2,
    ethernets: section(({ bond, vlan }) => !bond && !vlan),
    bonds: section(({ bond }) => bond),
    vlans: section(({ vlan }) => vlan),
  });
}
