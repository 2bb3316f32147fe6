import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { SlipwayError } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import { exists, readIfPresent } from '../../base/files.ts';
import { isJsonObject, parseIfJson } from '../../base/json.ts';
import { type Settings, settingsFrom } from '../../base/settings.ts';
import { StoredFormat } from '../../base/stored.ts';
import type { CloudMachines } from '../../providers/cloud-machines.ts';
import type { Provider } from '../../providers/provider.ts';
import { providers } from '../../providers/providers.ts';
import { loadSpec } from '../../spec/load.ts';
import type { ClusterSpec } from '../../spec/spec.ts';
import type { ClusterSelector } from '../api.ts';
import { ClusterFolder } from '../folder.ts';
import { NameEntry } from '../names.ts';
import { type ClusterIdentity, identitySchema } from '../record.ts';
import { fateOfVolumes, heedFate } from './volumes.ts';

const metadataSchema = z.looseObject({
  infraID: identitySchema.shape.id,
  clusterName: z.string(),
  provider: identitySchema.shape.provider,
  providerSettings: z.union([identitySchema.shape.provider, z.custom<ClusterSpec['provider']>(isJsonObject)]),
});

export const metadataFormat = new StoredFormat(1, metadataSchema);

/** A cluster in a cloud of which only `metadata.json` is left. It can be deleted, and no more. */
export class Remains {
  private constructor(
    readonly identity: ClusterIdentity,
    private readonly provider: Provider,
    readonly cloud: CloudMachines,
    private readonly file: string,
    private readonly settings: Settings,
  ) {}

  static async selected(options: ClusterSelector): Promise<Remains | undefined> {
    const settings = settingsFrom(options.env);
    const folder = ClusterFolder.at(options, settings);
    const file = join(folder.path, 'metadata.json');
    const written = parseIfJson((await readIfPresent(file)) ?? '');
    // Anybody's file may have this name.
    if (!isJsonObject(written) || !written.providerSettings || (await exists(folder.record.path))) return undefined;
    const metadata = await metadataFormat.fileAt(file, 'Restore it from a copy.').read();
    if (!metadata) return undefined;
    const identity = { id: metadata.infraID, name: metadata.clusterName, provider: metadata.provider };
    // The settings are not checked as a config is: they have lost their secrets, and the groups that they went with.
    const { spec: plain } = await loadSpec(
      { config: { name: identity.name } },
      { checkHost: false, checkVersion: false },
    );
    const spec = { ...plain, provider: metadata.providerSettings };
    const cluster = { ...identity, spec, settings, folder: folder.pathOf('provider'), isFolderLost: true };
    const provider = providers[identity.provider](cluster);
    if (provider.cloud) return new Remains(identity, provider, provider.cloud, file, settings);
    throw new SlipwayError('damaged-file', `${file} is damaged: it names no cloud.`, {
      hint: 'Restore it from a copy.',
    });
  }

  /** False if the cloud has nothing of it, as when one is signed in to another account. */
  async destroy(keepVolumes: boolean, task: Task): Promise<boolean> {
    const { id, name } = this.identity;
    if ((await this.cloud.owned(task)).length === 0) {
      const message = `The cloud has nothing that is marked ${id}. If the cluster may be in another account, sign in there.`;
      task.emit({ type: 'warning', code: 'nothing-found', message });
      return false;
    }
    const fate = await fateOfVolumes(this.cloud, undefined, keepVolumes, task);
    await heedFate(fate, undefined, task);
    await this.provider.destroy(task, fate.keeps);
    await new NameEntry(name, this.settings).release(id);
    const message = `Without the cluster's CA slipway cannot know its context. If slipway-${name} is in your kubeconfig, remove it.`;
    task.emit({ type: 'warning', code: 'kubeconfig-not-cleaned', message });
    return true;
  }

  forget(): Promise<void> {
    return rm(this.file, { force: true });
  }
}
