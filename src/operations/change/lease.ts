import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { SlipwayError } from '../../base/errors.ts';
import type { Json } from '../../base/json.ts';
import { ApiError, type KubeClient, unlessStatus } from '../../kube/client.ts';
import { textAt } from '../../kube/objects.ts';
import type { StoredCluster } from '../stored-cluster.ts';

const name = 'slipway-operation';
const leases = '/apis/coordination.k8s.io/v1/namespaces/kube-system/leases';
const durationSeconds = 60;
const renewalMs = 10_000;

/**
 * The cluster's own lock on operations, which also tells a folder that has missed one. While the API is down it
 * cannot be had, and is not waited for: that is when repairs are needed.
 */
export class OperationLease {
  /** The folder's lock covers one who comes from the same place, so a killed run need not be waited out. */
  private readonly holder: string;
  private readonly ended = new AbortController();
  private readonly loss = new AbortController();
  private renewing: Promise<void> | undefined;

  constructor(
    private readonly cluster: StoredCluster,
    private readonly client: () => KubeClient,
    private readonly operation: string,
  ) {
    this.holder = `${hostname()}:${cluster.folder.path}`;
  }

  /** Aborted, with the reason, if another turns out to have it. */
  get lost(): AbortSignal {
    return this.loss.signal;
  }

  async acquire(counts: boolean): Promise<void> {
    const isUp = await this.write(this.holder);
    // The folder goes first, so that it is never behind the cluster by its own doing.
    if (counts) await this.cluster.update({ revision: (this.cluster.record.revision ?? 0) + 1 });
    if (counts && isUp) await this.write(this.holder);
    this.renewing = this.renew().catch((error: unknown) => {
      if (!this.ended.signal.aborted) this.loss.abort(error);
    });
  }

  async release(): Promise<void> {
    this.ended.abort();
    await this.renewing;
    if (this.renewing && !this.lost.aborted) await this.write('').catch(() => {});
  }

  private async renew(): Promise<void> {
    for (;;) {
      await sleep(renewalMs, undefined, { signal: this.ended.signal });
      await this.write(this.holder);
    }
  }

  /** Gives whether the API took it. */
  private async write(holderIdentity: string): Promise<boolean> {
    const options = { timeoutMs: 3000 };
    try {
      const found = await unlessStatus([404], this.client().json('GET', `${leases}/${name}`, options));
      if (found) this.requireOurs(found);
      const annotations = {
        'slipway/operation': this.operation,
        'slipway/revision': String(this.cluster.record.revision ?? 0),
        'slipway/folder': this.holder,
      };
      const body = {
        metadata: { name, annotations, resourceVersion: textAt(found, 'metadata', 'resourceVersion') },
        spec: {
          holderIdentity,
          leaseDurationSeconds: durationSeconds,
          renewTime: new Date().toISOString().replace('Z', '000Z'),
        },
      };
      await this.client().text(found ? 'PUT' : 'POST', found ? `${leases}/${name}` : leases, { ...options, body });
      return true;
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      // Another wrote meanwhile, and a second look says who.
      return error.status === 409 && this.write(holderIdentity);
    }
  }

  private requireOurs(lease: Json): void {
    const { record, folder } = this.cluster;
    const noted = (key: string): string => textAt(lease, 'metadata', 'annotations', `slipway/${key}`);
    const holder = textAt(lease, 'spec', 'holderIdentity');
    const isLive = Date.parse(textAt(lease, 'spec', 'renewTime')) + durationSeconds * 1000 > Date.now();
    if (holder !== '' && holder !== this.holder && isLive) {
      throw new SlipwayError('cluster-busy', `"${noted('operation')}" is running on ${record.name}, from ${holder}.`, {
        hint: `Wait for it to end. If it was killed, its Lease runs out within ${durationSeconds} s.`,
      });
    }
    if (Number(noted('revision')) <= (record.revision ?? 0)) return;
    const message = `${folder.path} is out of date: "${noted('operation')}" has since changed the cluster, from ${noted('folder')}.`;
    throw new SlipwayError('stale-folder', message, {
      hint: `Use that folder, or a new copy of it. If it is lost, delete the Lease ${name} in kube-system to go on with this one.`,
    });
  }
}
