import { isIPv4, isIPv6 } from 'node:net';

export type Family = 'ipv4' | 'ipv6';

export const addressBits = { ipv4: 32, ipv6: 128 } as const;

/** A range of addresses. `first` is its network address as a number. */
export interface Subnet {
  family: Family;
  first: bigint;
  prefix: number;
}

/** A zone, as in `fe80::1%eth0`, means nothing on another machine, so an address with one has no family. */
export function familyOf(address: string): Family | undefined {
  if (isIPv4(address)) return 'ipv4';
  // Node's pattern for IPv6 takes milliseconds to compile.
  return address.includes(':') && isIPv6(address) && !address.includes('%') ? 'ipv6' : undefined;
}

/** The shortest spelling of an IPv6 address, all in hexadecimal. */
function canonicalAddress(address: string): string {
  return new URL(`http://[${address}]`).hostname.slice(1, -1);
}

/** As in a URL, with an IPv6 address in brackets. */
export function hostAndPort(host: string, port: number | string): string {
  return `${isIPv6(host) ? `[${host}]` : host}:${port}`;
}

function addressToNumber(address: string): bigint {
  if (isIPv4(address)) return address.split('.').reduce((sum, part) => sum * 256n + BigInt(part), 0n);
  const [head = [], tail = []] = canonicalAddress(address)
    .split('::')
    .map((half) => half.split(':').filter(Boolean));
  const groups = [...head, ...Array<string>(8 - head.length - tail.length).fill('0'), ...tail];
  return BigInt(`0x${groups.map((group) => group.padStart(4, '0')).join('')}`);
}

function sizeOf({ family, prefix }: Omit<Subnet, 'first'>): bigint {
  return 1n << BigInt(addressBits[family] - prefix);
}

/** Host bits are cleared, as Kubernetes clears them. */
export function tryParseSubnet(cidr: string): Subnet | undefined {
  const [, address = '', bits] = /^([^/]+)\/(\d{1,3})$/.exec(cidr) ?? [];
  const family = familyOf(address);
  const prefix = Number(bits);
  if (!family || prefix > addressBits[family]) return undefined;
  const number = addressToNumber(address);
  return { family, first: number - (number % sizeOf({ family, prefix })), prefix };
}

/** For ranges that validation has passed. */
export function parseSubnet(cidr: string): Subnet {
  const subnet = tryParseSubnet(cidr);
  if (!subnet) throw new RangeError(`not an address range: ${cidr}`);
  return subnet;
}

/** For the spec's ranges, which are joined by commas. */
export function parseSubnets(cidrs: string): Subnet[] {
  return cidrs.split(',').map(parseSubnet);
}

export function cidrOf(subnet: Subnet): string {
  return `${addressAt(subnet, 0)}/${subnet.prefix}`;
}

export function addressAt(subnet: Subnet, offset: number): string {
  if (offset >= sizeOf(subnet)) throw new RangeError(`no address ${offset} in a /${subnet.prefix}`);
  const number = subnet.first + BigInt(offset);
  if (subnet.family === 'ipv4') return [24n, 16n, 8n, 0n].map((shift) => (number >> shift) & 255n).join('.');
  const digits = number.toString(16).padStart(32, '0');
  return canonicalAddress(digits.replace(/.{4}(?!$)/g, '$&:'));
}

/** One of the ranges with that prefix length into which `subnet` can be cut, counted from 0. */
export function pieceOf(subnet: Subnet, prefix: number, index: number): Subnet {
  const piece = { ...subnet, prefix };
  return { ...piece, first: subnet.first + BigInt(index) * sizeOf(piece) };
}

export function overlap(a: Subnet, b: Subnet): boolean {
  return a.family === b.family && a.first < b.first + sizeOf(b) && b.first < a.first + sizeOf(a);
}

export function holds(subnet: Subnet, address: string): boolean {
  const { family } = subnet;
  return familyOf(address) === family && overlap(subnet, parseSubnet(`${address}/${addressBits[family]}`));
}

/** One with a zone is none, as no certificate, URL or nft rule takes it. */
export function isAddress(text: string): boolean {
  return familyOf(text) !== undefined;
}
