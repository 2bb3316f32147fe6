import { messageOf, SlipwayError } from '../../../base/errors.ts';
import { quietTask, type Task } from '../../../base/events.ts';
import { certificatesIn } from '../../../base/pem.ts';
import type { Settings } from '../../../base/settings.ts';
import { readUserFile } from '../../../base/text.ts';
import type { Login } from '../../../spec/premises.ts';
import type { ClusterSpec } from '../../../spec/spec.ts';
import { type VsphereSettings, vCenterLogin, vCentersOf } from '../../../spec/vsphere.ts';
import type { Call } from '../../cloud/graph/kind.ts';
import type { Pause } from '../../cloud/graph/retry.ts';
import { Endpoint } from './endpoint.ts';
import { Soap } from './soap.ts';
import { Tags } from './tags.ts';

/** By server. */
export type VCenters = ReadonlyMap<string, VCenter>;
export type VsphereCall = Call<VCenters>;

export function vCenterAt(api: VCenters, server: string): VCenter {
  const found = api.get(server);
  if (!found) throw new RangeError(`the cluster has no vCenter ${server}`);
  return found;
}

/** Asks nobody yet. */
export function openVCenters(spec: ClusterSpec, { env, offline }: Settings, pause?: Pause): VCenters {
  if (offline) {
    throw new SlipwayError('offline', 'This needs vCenter, and SLIPWAY_OFFLINE allows no call to it.', {
      kind: 'usage',
      hint: 'Unset it. To download nothing but still reach vCenter, use --bundle.',
    });
  }
  return new Map(vCentersOf(spec).map((one) => [one.server, new VCenter(one, spec.trustBundle, env, pause)]));
}

export async function closeVCenters(api: VCenters): Promise<void> {
  await Promise.all([...api.values()].map((one) => one.close()));
}

/** It signs in whenever it has to, also after `close`. */
export class VCenter {
  readonly server: string;
  readonly endpoint: Endpoint;
  readonly soap: Soap;
  readonly tags: Tags;
  private readonly login: () => Promise<Login>;

  constructor(
    readonly settings: VsphereSettings,
    trustBundle: string | undefined,
    env: NodeJS.ProcessEnv,
    pause?: Pause,
  ) {
    const { server, port, thumbprint } = settings;
    const authorities = async (): Promise<string> => `${await authorityOf(settings)}\n${trustBundle ?? ''}`;
    this.login = (): Promise<Login> => vCenterLogin(settings, env);
    this.server = server;
    this.endpoint = new Endpoint({ server, port, thumbprint, authorities }, env);
    this.soap = new Soap(server, this.endpoint, this.login, pause);
    this.tags = new Tags(server, this.endpoint, (task) => this.provenLogin(task), pause);
  }

  /** One that vCenter has taken. A wrong one is so tried at only one of its two APIs. */
  provenLogin(task: Task): Promise<Login> {
    return this.soap.session.use(task, this.login);
  }

  /** A vCenter has only so many sessions. One that cannot be ended here ends by itself when it has been idle. */
  async close(): Promise<void> {
    const task = quietTask(AbortSignal.timeout(20_000));
    await Promise.allSettled([this.soap.signOut(task), this.tags.signOut(task)]);
    await this.endpoint.close();
  }
}

async function authorityOf({ caFile, server }: VsphereSettings): Promise<string> {
  if (!caFile) return '';
  const unfit = (why: string): SlipwayError =>
    new SlipwayError('invalid-certificate', `The caFile of the vCenter ${server}, ${caFile}, ${why}.`, {
      kind: 'config',
      hint: "It must hold vCenter's root certificates in PEM, as the files in its /certs/download.zip do.",
    });
  const text = await readUserFile(caFile).catch((error: unknown) =>
    Promise.reject(unfit(`cannot be read: ${messageOf(error)}`)),
  );
  if (certificatesIn(text).length === 0) throw unfit('holds no certificate');
  return text;
}
