import { join, resolve } from 'node:path';
import { zipSync } from 'fflate';
import { writeAtomically } from '../../base/files.ts';
import { evidenceIn } from '../../diagnose/bundle.ts';
import type { Source } from '../../diagnose/collect/machine.ts';
import { fieldAt } from '../../spec/assignments.ts';
import type { WaitOptions } from '../api.ts';
import { type Diagnosis, diagnose, gatherFiles, saveBundle } from '../diagnose/gather.ts';
import { type Examined, openExamined } from '../examined.ts';
import { runContextOf } from '../options.ts';
import { requirePlace } from './existing.ts';
import { ForeignCluster } from './foreign/cluster.ts';
import { misuse } from './sign-in.ts';

export interface LogFlags {
  apiModel?: string | undefined;
  location?: string;
  kubeconfig?: string;
  sshHost?: string;
  linuxSshPrivateKey?: string;
  outputDirectory?: string;
  controlPlaneOnly?: boolean;
  vmNames?: string[];
}

/** Writes `<node>.zip` for each node that answers, as aks-engine does, and the whole as a log bundle for `analyze`. */
export async function getLogs(
  flags: LogFlags,
  options: WaitOptions,
): Promise<Diagnosis & { folder: string; unreached: string[] }> {
  const { apiModel, location, kubeconfig, sshHost, linuxSshPrivateKey: key } = flags;
  const context = runContextOf(options);
  const cluster = await openExamined({ apiModel, location, kubeconfig });
  const isForeign = cluster instanceof ForeignCluster;
  const folder = await folderFor(cluster, flags);
  if (!isForeign && (sshHost || key)) {
    const message =
      '--ssh-host and --linux-ssh-private-key have no effect: slipway has its own way to the nodes of a cluster that it made.';
    context.emit({ type: 'warning', code: 'no-effect', message });
  }
  const logins = isForeign ? { sshHost, key: key ? [key] : [] } : {};
  const request = { ...logins, depth: 'full', timeoutMs: options.timeoutMs } as const;
  const files = await gatherFiles(cluster, { ...request, choose: (all) => chosen(all, flags) }, context);

  const { machines, gatheredAt } = evidenceIn(files, 'The evidence').facts;
  for (const { name } of machines.filter(({ unreached }) => !unreached)) {
    const prefix = `machines/${name}/`;
    const own = [...files].flatMap(([path, text]) =>
      path.startsWith(prefix) ? [[path.slice(prefix.length), Buffer.from(text)]] : [],
    );
    await writeAtomically(join(folder, `${name.replace(/[^\w.-]/g, '_')}.zip`), zipSync(Object.fromEntries(own)));
  }
  await saveBundle(cluster, files, join(folder, `log-bundle-${gatheredAt.replace(/\D/g, '').slice(0, 14)}.tar.gz`));
  return { ...diagnose(files), folder, unreached: machines.flatMap(({ name, unreached }) => (unreached ? name : [])) };
}

async function folderFor(cluster: Examined, { outputDirectory, location }: LogFlags): Promise<string> {
  if (!(cluster instanceof ForeignCluster)) {
    await requirePlace(cluster, { location });
    return resolve(outputDirectory ?? join(cluster.folder.path, '_logs'));
  }
  const own = fieldAt(cluster.model, 'location');
  if (location && own && own !== location)
    throw misuse(`--location is ${location}, but the API model's location is ${own}.`);
  if (outputDirectory === undefined) return join(cluster.ownFolder, '_logs');
  await cluster.requireOutside(outputDirectory);
  return resolve(outputDirectory);
}

function chosen(all: Source[], { vmNames, controlPlaneOnly }: LogFlags): Source[] {
  const names = all.map(({ name }) => name);
  if (names.length === 0)
    throw misuse('No node can be asked for its logs.', 'Name the SSH key with --linux-ssh-private-key.');
  const unknown = vmNames?.find((name) => !names.includes(name));
  if (unknown !== undefined)
    throw misuse(`--vm-names has ${unknown}, which is no Linux node.`, `There are ${names.join(', ')}.`);
  return all.filter(({ name, role }) => vmNames?.includes(name) ?? (!controlPlaneOnly || role === 'control-plane'));
}
