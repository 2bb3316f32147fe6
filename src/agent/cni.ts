import { join } from 'node:path';
import { listIfPresent, readIfPresent, writeAtomically } from '../base/files.ts';
import { everywhere } from '../spec/addresses.ts';
import type { Family } from '../spec/subnet.ts';

const ownName = '10-slipway.conflist';

/**
 * ptp would wait a second or two for the kernel to find that no other machine on the pod's own link has its address.
 * tuning must follow another plugin, and precede the making of that link.
 */
const withoutDuplicateDetection = [
  { type: 'loopback' },
  { type: 'tuning', sysctl: { 'net.ipv6.conf.default.accept_dad': '0' } },
];

export function cniConfig(ranges: readonly { family: Family; subnet: string }[], mtu?: number): string {
  const ipam = {
    type: 'host-local',
    dataDir: '/run/cni-ipam',
    ranges: ranges.map(({ subnet }) => [{ subnet }]),
    routes: ranges.map(({ family }) => ({ dst: everywhere[family] })),
  };
  const plugins = [
    ...(ranges.some(({ family }) => family === 'ipv6') ? withoutDuplicateDetection : []),
    { type: 'ptp', ipMasq: false, mtu, ipam },
    { type: 'portmap', capabilities: { portMappings: true } },
  ];
  return `${JSON.stringify({ cniVersion: '1.0.0', name: 'slipway', plugins }, null, 2)}\n`;
}

/** Keeps our config in `folder`, unless that has only another's. Gives the name of that one. */
export async function offerCniConfig(folder: string, config: string): Promise<string | undefined> {
  const names = (await listIfPresent(folder)).filter((name) => /\.(conf|conflist|json)$/.test(name));
  if (names.length > 0 && !names.includes(ownName)) return names[0];
  const path = join(folder, ownName);
  if ((await readIfPresent(path)) !== config) await writeAtomically(path, config, 0o644);
  return undefined;
}
