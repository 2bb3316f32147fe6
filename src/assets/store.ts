import { rm } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { digestOf } from '../base/digest.ts';
import { SlipwayError } from '../base/errors.ts';
import type { Emit } from '../base/events.ts';
import { exists, readIfPresent, writeAtomically } from '../base/files.ts';
import { decide } from './decide.ts';
import { type Ledger, ledgerFile, offerSuffix, readLedger } from './ledger.ts';

export interface StoreOptions {
  /** Where `inFolder` assets go. By default with the others. */
  clusterFolder?: string | undefined;
  /** Another cluster's folder, whose added manifests this one gets too. */
  borrowsFrom?: string | undefined;
  /** Files stay as they are, as machines have them. */
  frozen?: boolean | undefined;
  /** Told of what was remade, renewed or left as the user has it. */
  emit?: Emit | undefined;
}

/** How an asset's file is kept. */
export interface Keeping {
  /** Under the cluster's `assets` folder. */
  path: string;
  /** The path is in the cluster's folder instead, for the user to read and edit. */
  inFolder?: boolean;
  /** Once deleted it stays so, and reads as empty. */
  optional?: boolean;
  /** Never remade, as too much rests on it. */
  lasting?: boolean;
  /** It is for machines yet to come, so it is kept up to date even where the rest is frozen. */
  forNewMachines?: boolean;
}

/** An asset, bound to its inputs. */
export interface Recipe {
  make(): Promise<string>;
  /** For an asset that is made differently each time. */
  madeFrom: (() => Promise<unknown>) | undefined;
  hasExpired(text: string): boolean;
  /** It is to be made whether or not it is due. */
  anew?: boolean;
}

type Outcome = 'remade' | 'renewed' | 'replaced' | 'superseded' | 'merged' | 'edited' | 'deleted';

/** The assets' files, and what becomes of each as inputs change and the user edits. */
export class AssetStore {
  /** Where the user may have added manifests. */
  readonly userFolders: string[];
  private readonly clusterFolder: string;
  private ledger: Promise<Ledger> | undefined;
  private saved: Ledger | undefined;
  private saving: Promise<void> = Promise.resolve();
  private readonly outcomes = new Map<Outcome, string[]>();
  private readonly conflicts: string[] = [];
  private readonly aside: string;

  constructor(
    private readonly folder: string,
    private readonly config: string,
    private readonly options: StoreOptions,
  ) {
    this.clusterFolder = options.clusterFolder ?? folder;
    this.userFolders = [...(options.borrowsFrom ? [options.borrowsFrom] : []), this.clusterFolder];
    this.aside = join(folder, 'replaced', new Date().toISOString().replace(/[-:]/g, ''));
  }

  fileOf({ path, inFolder }: Keeping): string {
    return join(inFolder ? this.clusterFolder : this.folder, path);
  }

  async obtain(asset: Keeping, recipe: Recipe): Promise<string> {
    const { path, inFolder = false, optional = false, lasting } = asset;
    const file = this.fileOf(asset);
    const [{ assets, offers }, text] = await Promise.all([this.load(), readIfPresent(file)]);
    if (this.options.frozen && !asset.forNewMachines && text !== undefined) return text;

    const fresh = lasting || recipe.madeFrom ? undefined : await recipe.make();
    const from = digestOf(fresh ?? JSON.stringify([await recipe.madeFrom?.()]));
    const [last, found] = [assets[path], text === undefined ? undefined : digestOf(text)];
    const { anew = false } = recipe;
    const expired = text !== undefined && !anew && recipe.hasExpired(text);
    const decision = decide({
      nature: lasting ? 'lasting' : recipe.madeFrom ? 'random' : 'pure',
      shared: inFolder,
      merged: offers[path] === from && !(await exists(file + offerSuffix)),
      ...{ optional, last, from, file: found, expired, anew },
    });
    if (decision === 'lost') throw lost(file);
    if (decision === 'conflict') {
      await writeAtomically(file + offerSuffix, fresh ?? '');
      offers[path] = from;
      this.conflicts.push(file);
      throw conflict([file]);
    }
    if (offers[path]) await rm(file + offerSuffix, { force: true });
    delete offers[path];

    const config = inFolder ? { config: this.config } : {};
    if (decision === 'keep' || decision === 'stay-deleted') {
      assets[path] = { from, made: fresh === undefined ? (last?.made ?? found ?? '') : from, ...config };
      if (found !== assets[path].made) this.note(found ? 'edited' : 'deleted', file);
      return text ?? '';
    }
    const made = fresh ?? (await recipe.make());
    if (decision === 'replace') await writeAtomically(join(this.aside, path), text ?? '');
    await writeAtomically(file, made);
    assets[path] = { from, made: digestOf(made), ...config };
    if (anew && decision === 'replace') this.note('superseded', file);
    if (text !== undefined && !anew) this.note(decision === 'make' ? 'remade' : expired ? 'renewed' : 'replaced', file);
    return made;
  }

  /** Moves the user's edits of `base` to `fresh`. Where `merge` gives nothing, they are left to clash with it. */
  async rebase(
    asset: Keeping,
    { base, fresh }: { base: string; fresh: string },
    merge: (edited: string) => string | undefined,
  ): Promise<void> {
    const file = this.fileOf(asset);
    const [{ assets }, text] = await Promise.all([this.load(), readIfPresent(file)]);
    const last = assets[asset.path];
    if (text === undefined || text === base || fresh === base || last?.made !== digestOf(base)) return;
    const merged = merge(text);
    if (merged === undefined) return;
    await writeAtomically(file, merged);
    assets[asset.path] = { ...last, from: digestOf(fresh), made: digestOf(fresh) };
    this.note('merged', file);
  }

  /** One error for every edit that has clashed so far. */
  clash(): SlipwayError | undefined {
    return this.conflicts.length > 0 ? conflict(this.conflicts.toSorted()) : undefined;
  }

  /** The files in the cluster's folder that were made from another spec, and not asked for since. */
  async outdated(): Promise<string[]> {
    const entries = Object.entries((await this.load()).assets);
    return entries.filter(([, { config }]) => config && config !== this.config).map(([path]) => path);
  }

  /** Writes the ledger if it has changed. */
  save(): Promise<void> {
    const write = async (): Promise<void> => {
      const ledger = structuredClone(await this.ledger?.catch(() => undefined));
      if (!ledger || isDeepStrictEqual(ledger, this.saved)) return;
      await ledgerFile(this.folder).write(ledger);
      this.saved = ledger;
    };
    this.saving = this.saving.then(write, write);
    return this.saving;
  }

  /** Tells what has happened since the last report. */
  report(): void {
    const aside = `What stood there is kept in ${this.aside}`;
    const sentences: Record<Outcome, (files: string) => string> = {
      renewed: (files) => `Renewed what had expired: ${files}. ${aside}`,
      replaced: (files) => `Replaced, as they no longer fit the config or their issuer: ${files}. ${aside}`,
      superseded: (files) => `Renewed, though slipway had no record of making them: ${files}. ${aside}`,
      remade: (files) => `Made again, as what they are made from has changed: ${files}`,
      merged: (files) => `Carried your edits over to slipway's new text of ${files}`,
      edited: (files) => `Using your version of ${files}`,
      deleted: (files) => `Leaving out what you deleted: ${files}`,
    };
    for (const [outcome, files] of this.outcomes)
      this.options.emit?.({ type: 'notice', message: sentences[outcome](files.sort().join(', ')) });
    this.outcomes.clear();
  }

  private load(): Promise<Ledger> {
    this.ledger ??= readLedger(this.folder, this.clusterFolder).then((ledger) => {
      this.saved = structuredClone(ledger);
      return ledger;
    });
    return this.ledger;
  }

  private note(outcome: Outcome, file: string): void {
    this.outcomes.set(outcome, [...(this.outcomes.get(outcome) ?? []), relative(this.clusterFolder, file)]);
  }
}

function conflict(files: string[]): SlipwayError {
  const list = files.map((file) => `\n  ${file}`).join('');
  return new SlipwayError('edit-conflict', `slipway has new text for files that hold changes of yours:${list}`, {
    kind: 'config',
    hint: [
      `Your files are untouched, and slipway's text is beside each as FILE${offerSuffix}. Do one of these, and run the command again:`,
      `- merge what you need of FILE${offerSuffix} into FILE, and delete FILE${offerSuffix}`,
      `- move FILE${offerSuffix} over FILE, which drops your changes`,
      '- undo the change to the config, if there was one',
    ].join('\n'),
  });
}

function lost(file: string): SlipwayError {
  return new SlipwayError('key-lost', `${file} is gone, and slipway never makes this key a second time.`, {
    hint: 'Put it back, or delete the cluster and begin again.',
  });
}
