import { join } from 'node:path';
import * as z from 'zod';
import type { Task } from '../../base/events.ts';
import { parseIfJson } from '../../base/json.ts';
import { type StoredFile, StoredFormat } from '../../base/stored.ts';
import { Etcd } from '../../node/etcd.ts';
import type { LostChange } from './api.ts';
import type { ControlPlane } from './etcd-data.ts';
import { parts } from './store.ts';

/** The revision at which each object was last written. */
export type ObjectRevisions = Record<string, number>;

/** These change all the time, by nobody's doing. */
const noise = /^(events|leases|masterleases|ranges|peerserverleases)\//;

const rangeSchema = z.object({ kvs: z.array(z.object({ key: z.base64(), mod_revision: z.number() })).default([]) });

export const snapshotObjectsFormat = new StoredFormat(1, z.object({ objects: z.record(z.string(), z.number()) }));

export function objectsIn(snapshotFolder: string): StoredFile<{ objects: ObjectRevisions }> {
  return snapshotObjectsFormat.fileAt(
    join(snapshotFolder, parts.objects),
    'Remove it; only the plan of a restore needs it.',
  );
}

/** As one member has them, now or at a recent revision. It needs no quorum. */
export async function readObjects({ machine, node }: ControlPlane, task: Task, revision = 0): Promise<ObjectRevisions> {
  const args = ['get', '/', '--prefix', '--keys-only', '--consistency=s', `--rev=${revision}`, '--write-out=json'];
  const output = await new Etcd(machine, [node.address]).run([...args, '--command-timeout=60s'], task);
  const objects = rangeSchema.parse(parseIfJson(output)).kvs.map(({ key, mod_revision }): [string, number] => [
    Buffer.from(key, 'base64')
      .toString()
      .replace(/^\/[^/]*\//, '')
      .replace(/^minions\//, 'nodes/')
      .replace(/^services\/specs\//, 'services/')
      .replace(/^services\/endpoints\//, 'endpoints/'),
    mod_revision,
  ]);
  return Object.fromEntries(objects.filter(([name]) => !noise.test(name)));
}

export function changesBetween(then: ObjectRevisions, now: ObjectRevisions): LostChange[] {
  const [before, after] = [new Map(Object.entries(then)), new Map(Object.entries(now))];
  return [...new Set([...before.keys(), ...after.keys()])]
    .filter((object) => before.get(object) !== after.get(object))
    .sort()
    .map((object) => ({ change: !before.has(object) ? 'made' : after.has(object) ? 'changed' : 'deleted', object }));
}
