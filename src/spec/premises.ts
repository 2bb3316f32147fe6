// What vSphere and bare metal share: hosts that belong to groups, and logins that a config need not hold.

import { messageOf, SlipwayError } from '../base/errors.ts';
import { rememberSecretsIn } from '../base/redactor.ts';
import { readUserFile } from '../base/text.ts';
import type { NodeSpec } from './nodes.ts';
import type { ClusterSpec } from './spec.ts';
import { familyOf, holds, parseSubnet } from './subnet.ts';

export interface Member {
  role?: 'control-plane' | 'worker' | undefined;
  pool?: string | undefined;
}

/** Gives every host a `pool`, or `control-plane` as that. Those that name none fill the groups in order. */
export function assignPools(
  hosts: Member[],
  { controlPlane, pools }: Pick<ClusterSpec, 'controlPlane' | 'pools'>,
): void {
  const groups = [{ name: 'control-plane', count: controlPlane.count }, ...pools];
  const lacksHost = ({ name, count }: (typeof groups)[number]): boolean =>
    hosts.filter(({ pool }) => pool === name).length < count;
  const spare = pools[0]?.name ?? 'worker';
  for (const host of hosts) if (host.role === 'control-plane') host.pool ??= 'control-plane';
  for (const host of hosts) if (host.role === 'worker') host.pool ??= pools.find(lacksHost)?.name ?? spare;
  for (const host of hosts) host.pool ??= groups.find(lacksHost)?.name ?? spare;
}

/** A group's hosts are its nodes', in order. */
export function hostFor<Host extends Member>(hosts: Host[], node: Pick<NodeSpec, 'pool' | 'index'>): Host | undefined {
  return hosts.filter(({ pool }) => pool === node.pool)[node.index];
}

/** Of a machine's static addresses, the IPv4 one that its node takes: the first in `machineSubnets`, if any are named. */
export function nodeAddressAmong(
  addresses: string[],
  { networking }: Pick<ClusterSpec, 'networking'>,
): string | undefined {
  const subnets = (networking.machineSubnets ?? []).map(parseSubnet).filter(({ family }) => family === 'ipv4');
  return addresses.find(
    (address) => familyOf(address) === 'ipv4' && (subnets.length === 0 || subnets.some((one) => holds(one, address))),
  );
}

/** Those that slipway keeps on nodes: the API's, then those for ingress. */
export function virtualAddressesOf({ networking: { apiServer, ingress } }: Pick<ClusterSpec, 'networking'>): string[] {
  return [apiServer.virtualAddress ?? [], ingress?.virtualAddresses ?? []].flat();
}

export interface Login {
  user: string;
  password: string;
}

interface LoginSettings {
  user: string | undefined;
  password?: string | undefined;
  passwordFile?: string | undefined;
  passwordVariable?: string | undefined;
}

/** The config's own words come first, then its file, then the environment. `whose` is for messages. */
export async function readLogin(
  whose: string,
  settings: LoginSettings,
  variables: { user: string; password: string },
  env: NodeJS.ProcessEnv,
): Promise<Login> {
  const { passwordFile, passwordVariable = variables.password } = settings;
  const missing = (message: string, hint: string): SlipwayError =>
    new SlipwayError('no-credentials', message, { kind: 'config', hint });
  const inFile = (path: string): Promise<string> =>
    readUserFile(path).then(
      (text) => text.replace(/\r?\n$/, ''),
      (error: unknown) => {
        throw missing(`The password of ${whose} cannot be read: ${messageOf(error)}`, 'Correct its passwordFile.');
      },
    );
  const user = settings.user ?? env[variables.user];
  if (!user) throw missing(`There is no user for ${whose}`, `Name one in the config, or set ${variables.user}.`);
  const password = settings.password ?? (passwordFile ? await inFile(passwordFile) : env[passwordVariable]);
  if (!password) {
    const hint = passwordFile
      ? `${passwordFile} is empty.`
      : `Set ${passwordVariable}, or give password or passwordFile.`;
    throw missing(`There is no password for ${whose}`, hint);
  }
  rememberSecretsIn({ password });
  return { user, password };
}
