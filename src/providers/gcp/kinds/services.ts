import { join } from 'node:path';
import * as z from 'zod';
import { type StoredFile, StoredFormat } from '../../../base/stored.ts';
import { SharedWork } from '../../cloud/graph/shared-work.ts';
import type { GoogleCall } from '../api/client.ts';
import { list, listInZones, membersOf, type Resource } from '../api/compute.ts';
import { noneIfMissing } from '../api/errors.ts';
import { lastPart, type Place } from '../place.ts';

/** A Service's balancer is named after its UID. */
const ofService = 'a[0-9a-f]{31}';
/** What Services share is named after an ID that the controller draws for the cluster. */
const ofCluster = '[0-9a-f]{16}';
const namePattern = new RegExp(
  `^(?:(?:k8s-fw-|k8s-)?(${ofService})(?:-hc|-http-hc|-deny)?|k8s-ig--(${ofCluster})|k8s-(${ofCluster})-(?:node(?:-http)?(?:-hc)?|internal-.+))$`,
);

/** For a name that the cloud controller could have given, the part that says for which Service or cluster. */
function keyIn(name: string): string | undefined {
  return namePattern.exec(name)?.slice(1).find(Boolean);
}

const notesShape = z.object({ keys: z.array(z.string()) });

export const serviceBalancersFormat = new StoredFormat(1, notesShape);

/**
 * Tells which Services' balancers are this cluster's. The cloud controller labels nothing, so the evidence is a firewall
 * rule for the cluster's network tag, or one of the cluster's machines behind the balancer.
 */
export class ServiceBalancers {
  private readonly known = new Set<string>();
  private readonly looking = new SharedWork<void>();
  private readonly notes: StoredFile<z.infer<typeof notesShape>>;

  constructor(
    private readonly place: Place,
    folder: string,
  ) {
    this.notes = serviceBalancersFormat.fileAt(join(folder, 'service-balancers.json'));
  }

  readonly among = async (all: readonly Resource[], call: GoogleCall): Promise<Resource[]> => {
    const candidates = all.filter(({ name }) => keyIn(name));
    if (!candidates.every((one) => this.has(one.name)))
      await this.looking.run('look', call.task, () => this.look(call));
    return candidates.filter(({ name }) => this.has(name));
  };

  /** Before a machine goes, as some evidence goes with it. */
  remember(call: GoogleCall): Promise<void> {
    return this.looking.run('remember', call.task, async () => {
      await this.look(call);
      if (this.known.size > 0) await this.notes.write({ keys: [...this.known] });
    });
  }

  private has(name: string): boolean {
    return this.known.has(keyIn(name) ?? '');
  }

  private add(resources: readonly Resource[]): void {
    for (const key of resources.flatMap(({ name }) => keyIn(name) ?? [])) this.known.add(key);
  }

  private async look(call: GoogleCall): Promise<void> {
    const { project, region, hostProject, nodeTag, gcp } = this.place;
    const named = async (listing: Promise<Resource[]>): Promise<Resource[]> =>
      (await listing).filter(({ name }) => keyIn(name));
    for (const key of (await this.notes.read())?.keys ?? []) this.known.add(key);
    const [rules, pools, groups, services, instances] = await Promise.all([
      named(list(`${hostProject}/global/firewalls`, call)),
      named(list(`${region}/targetPools`, call)),
      named(listInZones(project, gcp.region, 'instanceGroups', call)),
      named(list(`${region}/backendServices`, call)),
      listInZones(project, gcp.region, 'instances', call),
    ]);
    this.add(rules.filter(({ targetTags }) => targetTags?.length === 1 && targetTags[0] === nodeTag));

    const machines = instances.filter((one) => this.place.isMarked(one));
    const paths = new Set(machines.map(({ selfLink }) => selfLink));
    // A pool keeps the names of deleted instances, so an older one may be an earlier cluster's of the same name.
    const since = Math.min(...machines.map(madeAt));
    this.add(pools.filter((pool) => madeAt(pool) >= since && pool.instances?.some((one) => paths.has(one))));
    for (const group of groups) {
      if (paths.size === 0 || this.has(group.name)) continue;
      // It may be another cluster's, and go at any time.
      const members = await membersOf(group.selfLink, call).catch(noneIfMissing);
      if (members?.some((one) => paths.has(one))) this.add([group]);
    }
    this.add(services.filter(({ backends }) => backends?.some(({ group }) => this.has(lastPart(group)))));

    // The name of a shared backend service does not say which Services use it.
    const shared = services.filter(({ name }) => this.has(name)).map(({ selfLink }) => selfLink);
    if (shared.length === 0) return;
    const frontends = await list(`${region}/forwardingRules`, call);
    this.add(frontends.filter(({ backendService = '' }) => shared.includes(backendService)));
  }
}

const madeAt = ({ creationTimestamp }: Resource): number => Date.parse(creationTimestamp);
