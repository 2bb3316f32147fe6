import { mkdir, realpath, rm, symlink } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import { errnoOf, SlipwayError } from '../base/errors.ts';
import { exists, removeTree, unlessMissing } from '../base/files.ts';
import type { Settings } from '../base/settings.ts';
import { type StoredFile, StoredFormat } from '../base/stored.ts';
import { ClusterFolder } from './folder.ts';
import { type ClusterIdentity, type ClusterRecord, identitySchema } from './record.ts';

/** A staged cluster has nothing on any host, so its hold on a name gives way to any other. */
const noteSchema = identitySchema.extend({ staged: z.boolean().optional() });

export const linkedNameFormat = new StoredFormat(1, noteSchema);

/**
 * A name's entry in the home. That is the cluster's folder itself, or a link to a folder of the user's.
 * With a link goes a note of the cluster's identity, so that it can be deleted after `git clean` has taken that folder.
 */
export class NameEntry {
  private readonly folder: ClusterFolder;
  private readonly note: StoredFile<z.infer<typeof noteSchema>>;

  constructor(
    private readonly name: string,
    settings: Settings,
  ) {
    this.folder = ClusterFolder.named(name, settings);
    this.note = linkedNameFormat.fileAt(join(settings.home, 'linked', `${name}.json`));
  }

  /** The identity of a cluster whose folder is gone. */
  async orphan(): Promise<ClusterIdentity | undefined> {
    const note = (await exists(this.folder.pathOf('record'))) ? undefined : await this.note.read();
    return note?.staged ? undefined : note;
  }

  noted(): Promise<ClusterIdentity | undefined> {
    return this.note.readUnlessDamaged();
  }

  /** Whether the name is only a link to a staged cluster's folder, or to one that has none any more. */
  async givesWay(): Promise<boolean> {
    if (!(await this.folder.isLink()) || !(await this.note.read())?.staged) return false;
    return ((await this.folder.record.read())?.state ?? 'staged') === 'staged';
  }

  /** Whether a folder could claim the name. */
  async isOpenTo(folder: ClusterFolder): Promise<boolean> {
    if (await this.leadsTo(folder)) return true;
    return (await exists(this.folder.path)) ? this.givesWay() : !(await this.orphan());
  }

  async claim(folder: ClusterFolder, { id, name, provider, state }: ClusterRecord): Promise<void> {
    if (!(await this.leadsTo(folder))) {
      if ((await exists(this.folder.path)) && !(await this.givesWay())) throw nameInUse(name);
      await mkdir(dirname(this.folder.path), { recursive: true, mode: 0o700 });
      // A link that gives way, or dangles, as after the folder was moved.
      await rm(this.folder.path, { force: true });
      await symlink(folder.path, this.folder.path).catch((error: unknown) => {
        throw errnoOf(error) === 'EEXIST' ? nameInUse(name) : error;
      });
    }
    if (await this.folder.isLink()) await this.note.write({ id, name, provider, staged: state === 'staged' });
  }

  /** Takes away a link that gives way, so that the home can hold a cluster of this name. */
  async vacate(): Promise<void> {
    const note = await this.note.read();
    if (note && (await this.givesWay())) await this.release(note.id);
  }

  /** Refuses a copy of a cluster's folder, through which one would act on the original. */
  async requireOriginal(folder: ClusterFolder, id: string): Promise<void> {
    if ((await this.leadsTo(folder)) || (await this.folder.record.readOrSpare())?.id !== id) return;
    throw new SlipwayError('folder-is-copy', `${folder.path} is a copy of the folder of the cluster ${this.name}.`, {
      hint: `Use --name ${this.name} for the cluster itself.`,
    });
  }

  /** Frees the name if it is a link to the cluster with this id, or to none and with no note that can be read. */
  async release(id: string): Promise<void> {
    const note = await this.noted();
    const isSpent = !note && (await this.folder.isLink()) && !(await exists(this.folder.pathOf('record')));
    if (note?.id !== id && !isSpent) return;
    await rm(this.folder.path, { force: true });
    await removeTree(this.note.path);
  }

  private async leadsTo(folder: ClusterFolder): Promise<boolean> {
    return (await unlessMissing(realpath(this.folder.path))) === (await realpath(folder.path));
  }
}

export function nameInUse(name: string): SlipwayError {
  return new SlipwayError('cluster-exists', `A cluster named ${name} already exists.`, {
    hint: `Choose another name with --name, or remove it with "slipway delete cluster --name ${name}".`,
  });
}
