import { join } from 'node:path';
import * as z from 'zod';
import { SlipwayError } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import { type StoredFile, StoredFormat } from '../../base/stored.ts';
import { awsSettings } from '../../spec/aws.ts';
import type { ClusterSpec } from '../../spec/spec.ts';
import type { Pause } from '../cloud/graph/retry.ts';
import type { ClusterOnHost } from '../provider.ts';
import type { Aws } from './api/calls.ts';

const storedSchema = z.object({ account: z.string() });

export const awsAccountFormat = new StoredFormat(1, storedSchema);

/**
 * The account that a cluster is in, which credentials decide and no config says. In another one a delete would find
 * nothing and call that done, and an apply would make the cluster again.
 */
export class Account {
  private signedIn: Aws | undefined;

  private constructor(
    private readonly cluster: ClusterOnHost,
    private readonly spec: ClusterSpec,
    private readonly file: StoredFile<z.infer<typeof storedSchema>>,
    /** Once the cluster may have something in it. */
    public id: string | undefined,
  ) {}

  static async open(cluster: ClusterOnHost, spec: ClusterSpec): Promise<Account> {
    const hint = "Remove it, and sign in to the cluster's account.";
    const file = awsAccountFormat.fileAt(join(cluster.folder, 'aws.json'), hint);
    return new Account(cluster, spec, file, (await file.read())?.account);
  }

  async connect(task: Task, pause?: Pause): Promise<Aws> {
    const { id, name, settings } = this.cluster;
    if (settings.offline) {
      throw new SlipwayError('offline', 'This needs AWS, and SLIPWAY_OFFLINE allows no call to a cloud.', {
        kind: 'usage',
        hint: 'Unset it. To download nothing but still reach the cloud, use --bundle.',
      });
    }
    const { connect } = await import('./api/connect.ts');
    this.signedIn ??= await connect(id, awsSettings(this.spec), settings.env, task, pause);
    const { account } = this.signedIn;
    if (account === (this.id ?? account)) return this.signedIn;
    const message = `The cluster ${name} is in the AWS account ${this.id}, but these credentials are of ${account}.`;
    throw new SlipwayError('wrong-account', message, {
      kind: 'infrastructure',
      hint: "Set AWS_PROFILE or the keys for the cluster's account.",
    });
  }

  /** Before the first thing is made. */
  async settle(task: Task, pause?: Pause): Promise<void> {
    if (this.id) return;
    const { account } = await this.connect(task, pause);
    await this.file.write({ account });
    this.id = account;
  }
}
