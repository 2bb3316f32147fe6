import type { ConnectionOptions } from 'node:tls';
import { messageOf } from '../../../base/errors.ts';
import type { Task } from '../../../base/events.ts';
import type { Command } from '../../../base/process.ts';
import { findProgram } from '../../../base/programs.ts';
import type { Settings } from '../../../base/settings.ts';
import { readUserFile } from '../../../base/text.ts';
import { type Bmc as BmcSettings, bmcLogin } from '../../../spec/baremetal.ts';
import { trustOf } from '../../cloud/trust.ts';
import { type Bmc, type Complain, complainer } from './bmc.ts';
import { IpmiBmc } from './ipmi.ts';

export interface Surroundings {
  settings: Settings;
  trustBundle: string | undefined;
}

export function addressOf({ endpoint }: BmcSettings): string {
  if (endpoint.protocol === 'redfish') return endpoint.origin;
  const { host, port } = endpoint;
  return `ipmi://${host.includes(':') ? `[${host}]` : host}${port === 623 ? '' : `:${port}`}`;
}

/** Sends nothing yet. */
export async function openBmc(name: string, bmc: BmcSettings, around: Surroundings, task: Task): Promise<Bmc> {
  const { endpoint } = bmc;
  const { settings } = around;
  const complain = complainer(name, addressOf(bmc));
  const login = await bmcLogin(name, bmc, settings.env);
  if (endpoint.protocol === 'ipmi') {
    const ipmitool = await findIpmitool(settings, task);
    return new IpmiBmc({ ...endpoint, ipmitool, login, env: settings.env, complain });
  }
  const { RedfishBmc } = await import('./redfish.ts');
  return new RedfishBmc(
    { origin: endpoint.origin, login, tls: await tlsFor(bmc, around, complain), complain },
    { systemPath: endpoint.systemPath, usesMedia: endpoint.boot === 'virtual-media' },
  );
}

async function findIpmitool(settings: Settings, task: Task): Promise<Command> {
  const own = await findProgram('ipmitool', settings.env);
  return own ? [own] : (await import('../../../release/ipmitool.ts')).obtainIpmitool(settings, task);
}

/** Loading the public authorities is slow, and a rack's BMCs mostly share theirs. */
const trusts = new WeakMap<Settings, Map<string, Promise<ConnectionOptions>>>();

async function tlsFor(bmc: BmcSettings, around: Surroundings, complain: Complain): Promise<ConnectionOptions> {
  const { settings, trustBundle = '' } = around;
  if (bmc.disableCertificateVerification) return { rejectUnauthorized: false };
  const own = await (bmc.caFile ? readUserFile(bmc.caFile) : Promise.resolve('')).catch((error: unknown) => {
    throw complain('bmc-not-trusted', `has a caFile that cannot be read: ${messageOf(error)}`);
  });
  const pem = `${own}\n${trustBundle}`;
  const known = trusts.get(settings) ?? new Map<string, Promise<ConnectionOptions>>();
  const tls = known.get(pem) ?? trustOf(pem, settings.env).then((trust) => trust.tls);
  trusts.set(settings, known.set(pem, tls));
  return tls;
}
