import { readFile, stat } from 'node:fs/promises';
import { homedir } from 'node:os';
import { delimiter, resolve } from 'node:path';
import type { SlipwayError } from '../base/errors.ts';
import { exists, unlessMissing } from '../base/files.ts';
import type { KubeconfigEntry } from './kubeconfig.ts';
import { KubeconfigDocument } from './kubeconfig-document.ts';
import { editKubeconfig, kubeconfigFailure } from './kubeconfig-file.ts';
import { hasOwnLock, type LockOptions, lockFileOf } from './kubeconfig-lock.ts';

export interface UserKubeconfigOptions extends LockOptions {
  /** Read for KUBECONFIG and HOME. */
  env: Readonly<Record<string, string | undefined>>;
}

interface SearchOptions extends UserKubeconfigOptions {
  /** Files to look in besides those that kubectl reads. */
  paths?: readonly string[];
}

type Edit = (document: KubeconfigDocument) => void;

/**
 * Adds the entry to the user's kubeconfig, makes its context current, and returns the file's absolute path.
 * Without `path` that is the first file that kubectl finds, so no other's current-context can outrank it.
 * With `path`, as with kubectl's `--kubeconfig`, no other file is touched.
 */
export async function mergeKubeconfig(
  entry: KubeconfigEntry,
  options: UserKubeconfigOptions & { path?: string },
): Promise<string> {
  const file = options.path ? resolve(options.path) : await defaultFile(options.env);
  await editKubeconfig(file, options, (document) => document.put(entry));
  return file;
}

/**
 * Removes the cluster, user and context from `paths` and from each file that kubectl reads, wherever the cluster has
 * this CA. A file that fails does not stop the others; the first failure is thrown at the end.
 */
export async function removeFromKubeconfig(
  { name, caPem }: Pick<KubeconfigEntry, 'name' | 'caPem'>,
  options: SearchOptions,
): Promise<void> {
  const chain = filesKubectlReads(options.env);
  const failures: SlipwayError[] = [];
  const removedFrom = new Set<string>();
  const withNamesake = new Set<string>();

  const editIfNeeded = (file: string, edit: Edit): Promise<unknown> =>
    editIfChanged(file, name, options, edit).catch((error: unknown) => failures.push(kubeconfigFailure(file, error)));

  for (const file of filesToSearch(options)) {
    await editIfNeeded(file, (document) => {
      if (document.hasCluster(name, caPem)) {
        document.remove(name);
        document.clearCurrentContext(name);
        removedFrom.add(file);
      } else if (document.hasContext(name)) withNamesake.add(file);
    });
  }
  // `kubectl config use-context` writes to the first file, whichever one holds the context.
  if (chain.some((file) => removedFrom.has(file)) && !chain.some((file) => withNamesake.has(file))) {
    for (const file of chain) {
      await editIfNeeded(file, (document) => {
        if (!document.hasContext(name)) document.clearCurrentContext(name);
      });
    }
  }
  if (failures[0]) throw failures[0];
}

/** Puts the entry's keys wherever the cluster is known already. Gives the files that changed, and why any could not. */
export async function renewInKubeconfig(
  entry: KubeconfigEntry,
  options: SearchOptions,
): Promise<{ renewed: string[]; failures: SlipwayError[] }> {
  const renewed: string[] = [];
  const failures: SlipwayError[] = [];
  for (const file of filesToSearch(options)) {
    try {
      if (await editIfChanged(file, entry.name, options, (document) => document.renew(entry))) renewed.push(file);
    } catch (error) {
      failures.push(kubeconfigFailure(file, error));
    }
  }
  return { renewed, failures };
}

/** Locks only a file that needs the edit, so that a read-only or locked bystander is no obstacle. */
async function editIfChanged(file: string, name: string, options: LockOptions, edit: Edit): Promise<boolean> {
  // One that a killed run left would stop kubectl's own edits.
  if (await hasOwnLock(file)) await editKubeconfig(file, options, () => {}).catch(() => {});
  if (!(await unlessMissing(stat(file)))?.isFile()) return false;
  const text = await readFile(file, 'utf8');
  // kubectl empties the file before it writes it.
  let needed = text === '' && (await exists(lockFileOf(file)));
  if (text.includes(name)) {
    const trial = new KubeconfigDocument(text, file);
    edit(trial);
    needed = trial.toString() !== text;
  }
  if (needed) await editKubeconfig(file, options, edit);
  return needed;
}

function filesToSearch({ paths = [], env }: SearchOptions): Set<string> {
  return new Set([...paths.map((path) => resolve(path)), ...filesKubectlReads(env)]);
}

function filesKubectlReads(env: UserKubeconfigOptions['env']): [string, ...string[]] {
  const listed = (env.KUBECONFIG ?? '').split(delimiter).filter((file) => file !== '');
  const [first, ...rest] = new Set(listed.map((file) => resolve(file)));
  return [first ?? resolve(env.HOME || homedir(), '.kube', 'config'), ...rest];
}

async function defaultFile(env: UserKubeconfigOptions['env']): Promise<string> {
  const files = filesKubectlReads(env);
  for (const file of files) if (await exists(file).catch(() => false)) return file;
  return files.at(-1) ?? files[0];
}
