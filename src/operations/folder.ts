import { lstat, mkdir, readdir, realpath, rmdir } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { SlipwayError } from '../base/errors.ts';
import { exists, listIfPresent, readIfPresent, removeHalfWritten, removeTree, unlessMissing } from '../base/files.ts';
import { numberAt, parseIfJson } from '../base/json.ts';
import { type Lock, tryLock } from '../base/lock.ts';
import type { Settings } from '../base/settings.ts';
import { newerFormat } from '../base/stored.ts';
import { clusterName } from '../spec/rules.ts';
import { holdsForeignCluster, notOurs } from './aks-engine/layout.ts';
import { recordFormat } from './record.ts';
import { RecordFile } from './record-file.ts';

export const defaultClusterName = 'slipway';

const entries = {
  provider: 'provider',
  assets: 'assets',
  auth: 'auth',
  snapshots: 'snapshots',
  reports: 'reports',
  log: 'slipway.log',
  journal: 'journal.jsonl',
  spare: 'cluster.spare.json',
  record: 'cluster.json',
} as const;

/** The user may keep files in `auth/` too. A write that was cut short leaves a `.tmp`. */
export function isOwnInAuth(name: string): boolean {
  return /^(kubeconfig|relay\.json)(\.[\da-f]{8}\.tmp)?$/.test(name);
}

export const stateFiles = /^(cluster|cluster\.spare|metadata)\.json$/;

const wholeEntries = Object.values(entries).filter((entry) => entry !== entries.auth);

/** One cluster's folder. It may be a folder of the user's, so only the entries named here and its assets are ever written or removed. */
export class ClusterFolder {
  readonly record: RecordFile;

  constructor(readonly path: string) {
    this.record = new RecordFile(this.pathOf('record'), this.pathOf('spare'));
  }

  static named(name: string, settings: Settings): ClusterFolder {
    const fault = clusterName(name);
    if (fault) throw new SlipwayError('invalid-name', `No cluster can have this name. ${fault}`, { kind: 'usage' });
    return new ClusterFolder(join(settings.home, 'clusters', name));
  }

  static at({ name, dir }: { name?: string | undefined; dir?: string | undefined }, settings: Settings): ClusterFolder {
    // An unset shell variable must not come to mean the default cluster.
    if (dir === '')
      throw new SlipwayError('invalid-option', "The path of the cluster's folder is empty.", { kind: 'usage' });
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

  /** Whether this is a name's link to a folder of the user's. */
  async isLink(): Promise<boolean> {
    return (await unlessMissing(lstat(this.path)))?.isSymbolicLink() ?? false;
  }

  /** Whether it is the output of aks-engine itself. */
  async isForeign(): Promise<boolean> {
    return !(await exists(this.record.path)) && holdsForeignCluster(this.path);
  }

  async refuseForeign(): Promise<void> {
    if (await this.isForeign()) throw notOurs(this.path);
  }

  async lock(): Promise<Lock> {
    await this.refuseNewer();
    const lock = await tryLock(this.path);
    if (lock) return lock;
    throw this.busy();
  }

  /** A file that a command would read only half-way through must refuse it before anything has changed. */
  private async refuseNewer(): Promise<void> {
    for (const folder of [entries.assets, `${entries.assets}/pki`, `${entries.assets}/boot`, entries.provider]) {
      const names = (await listIfPresent(join(this.path, folder))).filter((name) => name.endsWith('.json'));
      for (const file of names.map((name) => join(this.path, folder, name))) {
        const data = parseIfJson((await readIfPresent(file)) ?? '');
        if (numberAt(data, 'format') > recordFormat.version) throw newerFormat(file, numberAt(data, 'format'));
      }
    }
  }

  busy(): SlipwayError {
    return new SlipwayError('cluster-busy', `Another slipway command is changing the cluster in ${this.path}.`, {
      hint: 'Wait for it to end, or choose another name.',
    });
  }

  /** Refuses a folder where delete would later remove something that slipway did not make. */
  async requireUnused(): Promise<void> {
    const present = await readdir(this.path);
    const inAuth = (await listIfPresent(this.pathOf('auth'))).find(isOwnInAuth);
    const clash = wholeEntries.find((entry) => present.includes(entry)) ?? (inAuth && `auth/${inAuth}`);
    if (!clash) return;
    throw new SlipwayError('folder-in-use', `${this.path} holds no cluster, but already has "${clash}".`, {
      hint: 'Move that away, or choose another folder.',
    });
  }

  /** Resolves to false if the folder was there. */
  async make(): Promise<boolean> {
    return (await mkdir(this.path, { recursive: true, mode: 0o700 })) !== undefined;
  }

  /** What is slipway's alone, once its files among the user's are gone. The record goes last, so an interrupted delete can be run again. */
  async remove(withFolder: boolean): Promise<void> {
    await rmdir(this.pathOf('auth')).catch(() => {});
    const logBundles = (await listIfPresent(this.path)).filter((name) => /^log-bundle-.*\.tar\.gz$/.test(name));
    for (const name of withFolder ? logBundles : []) await removeTree(join(this.path, name));
    for (const entry of wholeEntries) await removeTree(join(this.path, entry));
    if (withFolder) await this.removeIfEmpty();
  }

  /** For a folder in the home with no record: what a create left before it wrote one, or a delete after it removed it. */
  async removeHusk(): Promise<void> {
    const lock = (await this.isLink()) ? undefined : await unlessMissing(tryLock(this.path));
    if (!lock) return;
    try {
      await removeHalfWritten(this.path, stateFiles);
      await this.removeIfEmpty();
    } finally {
      await lock.release();
    }
  }

  async removeIfEmpty(): Promise<void> {
    await realpath(this.path)
      .then(rmdir)
      .catch(() => {});
  }
}
