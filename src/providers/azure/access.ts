import { join } from 'node:path';
import * as z from 'zod';
import type { Task } from '../../base/events.ts';
import type { Settings } from '../../base/settings.ts';
import { type StoredFile, StoredFormat } from '../../base/stored.ts';
import { type AzureSettings, azureSettings } from '../../spec/azure.ts';
import type { ClusterSpec } from '../../spec/spec.ts';
import type { ClusterOnHost } from '../provider.ts';
import type { Cloud } from './cloud/connect.ts';

const whereaboutsSchema = z.object({ subscriptionId: z.string(), location: z.string() });
type Whereabouts = z.infer<typeof whereaboutsSchema>;

/** An operation signs in once, however many providers it opens. */
const signIns = new WeakMap<Settings, Map<string, Promise<Cloud>>>();

export const azureWhereaboutsFormat = new StoredFormat(1, whereaboutsSchema);

/** The way to one cluster's part of Azure. */
export class AzureAccess {
  private constructor(
    readonly azure: AzureSettings,
    private readonly settings: Settings,
    private readonly whereabouts: StoredFile<Whereabouts>,
  ) {}

  static async open({ folder, settings }: ClusterOnHost, spec: ClusterSpec): Promise<AzureAccess> {
    const hint = "Restore it, or remove it and set AZURE_SUBSCRIPTION_ID to the cluster's subscription.";
    const file = azureWhereaboutsFormat.fileAt(join(folder, 'azure.json'), hint);
    return new AzureAccess({ ...azureSettings(spec), ...(await file.read()) }, settings, file);
  }

  cloud(task: Task): Promise<Cloud> {
    const known = signIns.get(this.settings) ?? new Map<string, Promise<Cloud>>();
    signIns.set(this.settings, known);
    const key = JSON.stringify(this.azure);
    const cloud =
      known.get(key) ?? import('./cloud/connect.ts').then(({ connect }) => connect(this.azure, this.settings, task));
    known.set(key, cloud);
    cloud.catch(() => known.delete(key));
    return cloud;
  }

  /** What the environment or the resource group has said holds for good, or the cluster would later be looked for elsewhere. */
  async settleAt(whereabouts: Whereabouts): Promise<void> {
    if (!(await this.whereabouts.read())) await this.whereabouts.write(whereabouts);
  }
}
