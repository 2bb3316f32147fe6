import { isIPv4 } from 'node:net';

/** An IPv4 range. `first` is its network address as a number. */
export interface Subnet {
  first: number;
  prefix: number;
}

export function addressToNumber(address: string): number {
  return address.split('.').reduce((sum, part) => sum * 256 + Number(part), 0);
}

export function sizeOf(subnet: Subnet): number {
  return 2 ** (32 - subnet.prefix);
}

/** Host bits are cleared, as Kubernetes clears them. */
export function tryParseSubnet(cidr: string): Subnet | undefined {
  const [, address = '', bits] = /^([^/]+)\/(\d{1,2})$/.exec(cidr) ?? [];
  const prefix = Number(bits);
  if (!isIPv4(address) || prefix > 32) return undefined;
  const number = addressToNumber(address);
  return { first: number - (number % 2 ** (32 - prefix)), prefix };
}

/** For ranges that validation has passed. */
export function parseSubnet(cidr: string): Subnet {
  const subnet = tryParseSubnet(cidr);
  if (!subnet) throw new RangeError(`not an IPv4 range: ${cidr}`);
  return subnet;
}

export function addressAt(subnet: Subnet, offset: number): string {
  if (offset >= sizeOf(subnet)) throw new RangeError(`no address ${offset} in a /${subnet.prefix}`);
  const number = subnet.first + offset;
  return [24, 16, 8, 0].map((shift) => (number >>> shift) & 255).join('.');
}

export function overlap(a: Subnet, b: Subnet): boolean {
  return a.first < b.first + sizeOf(b) && b.first < a.first + sizeOf(a);
}
