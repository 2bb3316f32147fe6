import { spawn } from 'node:child_process';
import { chmod, copyFile, mkdir, mkdtemp, writeFile } from 'node:fs/promises';
import { networkInterfaces } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { SlipwayError } from '../../../base/errors.ts';
import type { Task } from '../../../base/events.ts';
import { readIfPresent, writeAtomically } from '../../../base/files.ts';
import type { Command } from '../../../base/process.ts';
import { resourcePath } from '../../../base/resources.ts';
import { Pending, waitFor } from '../../../base/wait.ts';
import { foreignAddress } from './ports.ts';

export interface PxeOptions {
  dnsmasq: Command;
  installer: string;
  address: string;
  /** The URL of each host's iPXE script, by its MAC address. */
  scripts: ReadonlyMap<string, string>;
  /** Told of every card that asks to boot, whether it is answered or not. */
  onAsked(mac: string): void;
  onDeath(error: SlipwayError): void;
}

export interface Pxe {
  /** These cards, and no others, are answered once it has ended. */
  answer(macs: readonly string[]): Promise<void>;
  close(): Promise<void>;
}

/** By the client's architecture. UEFI on x86-64 calls itself 7 or 9. */
const loaders = { 0: 'undionly.kpxe', 7: 'ipxe.efi', 9: 'ipxe.efi' };

/** dnsmasq as a proxy, which tells a firmware what to boot and leaves addresses to the site's DHCP server. */
export async function startPxe(options: PxeOptions, task: Task): Promise<Pxe> {
  const link = linkOf(options.address);
  // Not in the cache or TMPDIR, where dnsmasq could not read once it has given up root.
  const folder = await mkdtemp('/tmp/slipway-pxe-');
  await prepare(folder, link, options);
  const mode = (await canGiveUpRoot()) ? '--keep-in-foreground' : '--no-daemon';
  const command = [...options.dnsmasq, mode, `--conf-file=${join(folder, 'dnsmasq.conf')}`];
  const child = spawn('sh', [resourcePath('keep-dnsmasq.sh'), folder, ...command], {
    detached: true,
    stdio: ['pipe', 'ignore', 'pipe'],
    env: { PATH: process.env.PATH, LC_ALL: 'C' },
  });
  child.stdin.on('error', () => {});

  let [reads, lastLine] = [0, ''];
  let death: SlipwayError | undefined;
  createInterface({ input: child.stderr }).on('line', (raw) => {
    const line = raw.replace(/[0-9a-f]{32}/g, '…').replace(/[^ -~…]/g, '?');
    const asker = /PXE\(\S+\) .*?((?:[0-9a-f]{2}:){5}[0-9a-f]{2})/.exec(line)?.[1];
    if (asker) options.onAsked(asker);
    if (line.endsWith(`read ${folder}/hosts`)) reads++;
    if (line) lastLine = line;
    if (!line.endsWith('proxy-ignored')) task.debug(line);
  });
  const ended = new Promise<void>((resolve) => {
    const end = (): void => {
      death = new SlipwayError('pxe-failed', `dnsmasq, which answers PXE, has ended. It last said: ${lastLine}`, {
        kind: 'infrastructure',
        hint: 'It needs root, or CAP_NET_ADMIN, CAP_NET_RAW and CAP_NET_BIND_SERVICE, and UDP ports 67, 69 and 4011.',
      });
      if (!child.stdin.writableEnded) options.onDeath(death);
      resolve();
    };
    child.on('close', end).on('error', end);
  });
  const close = (): Promise<void> => {
    child.stdin.end();
    return ended;
  };
  const readMoreThan = (count: number, waiting: Task): Promise<void> =>
    waitFor(
      waiting,
      () => (death ? Promise.reject(death) : Promise.resolve(reads > count ? undefined : new Pending('dnsmasq'))),
      10,
    );

  await readMoreThan(0, task).catch(async (error: unknown) => {
    await close();
    throw error;
  });
  let lastChange = Promise.resolve();
  const change = async (macs: readonly string[]): Promise<void> => {
    if (death) throw death;
    await writeHosts(folder, macs);
    const before = reads;
    child.stdin.write('\n');
    await readMoreThan(before, { ...task, progress: () => {}, signal: AbortSignal.timeout(60_000) });
  };
  const answer = (macs: readonly string[]): Promise<void> => {
    lastChange = lastChange.catch(() => {}).then(() => change(macs));
    return lastChange;
  };
  // A change that was still being written would bring the folder back.
  return { answer, close: () => lastChange.then(close, close) };
}

interface Link {
  name: string;
  netmask: string;
}

export function linkOf(address: string): Link {
  for (const [name, addresses = []] of Object.entries(networkInterfaces())) {
    const found = addresses.find((one) => one.family === 'IPv4' && one.address === address);
    if (found) return { name: name.replace(/:.*/, ''), netmask: found.netmask };
  }
  throw foreignAddress(address);
}

async function prepare(folder: string, link: Link, options: PxeOptions): Promise<void> {
  const tftp = join(folder, 'tftp');
  await mkdir(tftp);
  await chmod(folder, 0o711);
  await chmod(tftp, 0o755);
  for (const file of new Set(Object.values(loaders))) {
    await copyFile(join(options.installer, file), join(tftp, file));
    await chmod(join(tftp, file), 0o644);
  }
  await writeHosts(folder, []);
  const services = Object.entries(loaders).flatMap(([architecture, file]) => [
    `pxe-service=tag:!ipxe,${architecture},slipway,${file}`,
    ...[...options.scripts].map(
      ([mac, url]) => `pxe-service=tag:ipxe,tag:${tagOf(mac)},${architecture},slipway,${url}`,
    ),
  ]);
  const lines = [
    ...['port=0', 'bind-interfaces', `interface=${link.name}`, 'leasefile-ro', 'pid-file', 'log-facility=-'],
    ...(link.name === 'lo' ? [] : ['except-interface=lo']),
    `dhcp-range=${options.address},proxy,${link.netmask}`,
    ...[`dhcp-hostsfile=${folder}/hosts`, 'dhcp-ignore=tag:!known', 'dhcp-userclass=set:ipxe,iPXE', 'dhcp-no-override'],
    ...['enable-tftp', `tftp-root=${tftp}`, 'pxe-prompt=slipway,0', ...services],
  ];
  await writeFile(join(folder, 'dnsmasq.conf'), `${lines.join('\n')}\n`, { mode: 0o600 });
}

async function writeHosts(folder: string, macs: readonly string[]): Promise<void> {
  const file = join(folder, 'hosts');
  await writeAtomically(file, macs.map((mac) => `${mac},set:${tagOf(mac)}\n`).join(''), 0o644);
  await chmod(file, 0o644);
}

function tagOf(mac: string): string {
  return `host${mac.replaceAll(':', '')}`;
}

/** A user namespace may hold no user but root. */
async function canGiveUpRoot(): Promise<boolean> {
  return !/^\s*0\s+\d+\s+1\s*$/.test((await readIfPresent('/proc/self/uid_map')) ?? '');
}
