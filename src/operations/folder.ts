import { lstat, mkdir, readdir, realpath, rm, rmdir, symlink } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import * as z from 'zod';
import { errnoOf, SlipwayError } from '../base/errors.ts';
import { listIfPresent, removeTree, unlessMissing } from '../base/files.ts';
import { type Lock, tryLock } from '../base/lock.ts';
import type { Settings } from '../base/settings.ts';
import { StoredFile } from '../base/stored.ts';
import { packageSchema } from '../release/cache.ts';
import { dnsLabel, maxClusterName } from '../spec/rules.ts';

export const defaultClusterName = 'slipway';

const recordSchema = z.object({
  /** Tells this cluster's things on the host from those of a namesake in another home. */
  id: z.string().regex(/^[a-z0-9-]+$/),
  name: z.string(),
  provider: z.enum(['embedded']),
  state: z.enum(['creating', 'created']),
  createdAt: z.string(),
  release: z.object({ version: z.string(), source: z.string(), packages: z.array(packageSchema) }),
  /** The API's URL on the host, and where each mapped port was published. */
  server: z.string().optional(),
  ports: z.array(
    z.object({
      node: z.string(),
      nodePort: z.number(),
      address: z.string(),
      hostPort: z.number(),
      protocol: z.enum(['TCP', 'UDP']),
    }),
  ),
  /** The user's files that were given this cluster's context. */
  kubeconfigFiles: z.array(z.string()),
  spec: z.unknown(),
});
export type ClusterRecord = z.infer<typeof recordSchema>;

const entries = {
  provider: 'provider',
  assets: 'assets',
  auth: 'auth',
  log: 'slipway.log',
  journal: 'journal.jsonl',
  record: 'cluster.json',
} as const;

/** One cluster's folder. It may be a folder of the user's, so only the entries named here are ever written or removed. */
export class ClusterFolder {
  readonly record: StoredFile<ClusterRecord>;

  constructor(readonly path: string) {
    const hint = 'Restore it from a backup; slipway needs its id to find what the cluster has on this host.';
    this.record = new StoredFile(this.pathOf('record'), 1, recordSchema, hint);
  }

  static named(name: string, settings: Settings): ClusterFolder {
    const fault = dnsLabel(maxClusterName)(name);
    if (fault) throw new SlipwayError('invalid-name', `No cluster can have this name. ${fault}`, { kind: 'usage' });
    return new ClusterFolder(join(settings.home, 'clusters', name));
  }

  static at({ name, dir }: { name?: string | undefined; dir?: string | undefined }, settings: Settings): ClusterFolder {
    // An unset shell variable must not come to mean the default cluster.
    if (dir === '')
      throw new SlipwayError('invalid-folder', "The path of the cluster's folder is empty.", { kind: 'usage' });
    return dir ? new ClusterFolder(resolve(dir)) : ClusterFolder.named(name ?? defaultClusterName, settings);
  }

  static async all(settings: Settings): Promise<ClusterFolder[]> {
    const clusters = join(settings.home, 'clusters');
    return (await listIfPresent(clusters)).sort().map((name) => new ClusterFolder(join(clusters, name)));
  }

  pathOf(entry: keyof typeof entries): string {
    return join(this.path, entries[entry]);
  }

  get kubeconfig(): string {
    return join(this.pathOf('auth'), 'kubeconfig');
  }

  async lock(): Promise<Lock> {
    const lock = await tryLock(this.path);
    if (lock) return lock;
    throw new SlipwayError('cluster-busy', `Another slipway command is changing the cluster in ${this.path}.`, {
      hint: 'Wait for it to end, or choose another name.',
    });
  }

  /** Refuses a folder where delete would later remove something that slipway did not make. */
  async requireUnused(): Promise<void> {
    const present = await readdir(this.path);
    const clash = Object.values(entries).find((entry) => present.includes(entry));
    if (!clash) return;
    throw new SlipwayError('folder-in-use', `${this.path} holds no cluster, but already has "${clash}".`, {
      hint: 'Move that away, or choose another folder.',
    });
  }

  /** A cluster in a folder of the user's gets a link in the home, so its name is taken and `--name` finds it. */
  async claimName(name: string, settings: Settings): Promise<void> {
    const link = ClusterFolder.named(name, settings).path;
    const holder = await unlessMissing(realpath(link));
    if (holder === (await realpath(this.path))) return;
    if (holder) throw nameInUse(name);
    await mkdir(join(link, '..'), { recursive: true, mode: 0o700 });
    await rm(link, { force: true });
    await symlink(this.path, link).catch((error: unknown) => {
      throw errnoOf(error) === 'EEXIST' ? nameInUse(name) : error;
    });
  }

  /** Makes the folder, in place of a link to a folder that the user has since removed. */
  async make(): Promise<void> {
    const dangles =
      (await unlessMissing(lstat(this.path)))?.isSymbolicLink() && !(await unlessMissing(realpath(this.path)));
    if (dangles) await rm(this.path);
    await mkdir(this.path, { recursive: true, mode: 0o700 });
  }

  /** The record goes last, so an interrupted delete can be run again. */
  async remove(name: string, settings: Settings): Promise<void> {
    const real = await realpath(this.path);
    for (const entry of Object.values(entries)) await removeTree(join(real, entry));
    const listed = ClusterFolder.named(name, settings).path;
    if ((await unlessMissing(realpath(listed))) === real) await removeTree(listed);
    await removeIfEmpty(real);
  }
}

export async function removeIfEmpty(folder: string): Promise<void> {
  await rmdir(folder).catch(() => {});
}

export function nameInUse(name: string): SlipwayError {
  return new SlipwayError('cluster-exists', `A cluster named ${name} already exists.`, {
    hint: `Choose another name with --name, or remove it with "slipway delete cluster --name ${name}".`,
  });
}
