import { open } from 'node:fs/promises';
import { messageOf, type SlipwayError } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import { unlessMissing } from '../../base/files.ts';
import { Redactor } from '../../base/redactor.ts';
import { toYaml } from '../../base/yaml.ts';
import { collectApi } from '../../diagnose/collect/api.ts';
import { within } from '../../diagnose/collect/deadline.ts';
import { collectMachine, type Source } from '../../diagnose/collect/machine.ts';
import { clusterFacts, shareOf } from '../../diagnose/collect/plan.ts';
import { scrubbed } from '../../diagnose/collect/scrub.ts';
import { isOwnPod } from '../../diagnose/components.ts';
import { type Facts, type Files, factsFile, logBundleFormat } from '../../diagnose/facts.ts';
import { stuckVolumesFile } from '../../diagnose/volumes/survey.ts';
import { nameOf } from '../../kube/objects.ts';
import { withoutSecrets } from '../../spec/redact.ts';
import { ForeignCluster } from '../aks-engine/foreign/cluster.ts';
import { foreignFacts, foreignSecrets } from '../aks-engine/foreign/evidence.ts';
import type { Examined } from '../examined.ts';
import { ownAddons } from '../manifests-on-disk.ts';
import type { StoredCluster } from '../stored-cluster.ts';
import { secretsOf } from './secrets.ts';
import { findStuckVolumes } from './stuck-volumes.ts';

export interface CollectRequest {
  /** `core` is what the rules read, and `full` adds what only people do. */
  depth: 'core' | 'full';
  sources: Source[];
  /** For each source; they are all asked at once. */
  timeoutMs?: number | undefined;
  failure?: SlipwayError | undefined;
}

const maxOwnFileBytes = 2 << 20;

/** A log bundle's files, without secrets. Whatever cannot be had is noted, so it fails only if the task is stopped. */
export async function collect(cluster: Examined, request: CollectRequest, task: Task): Promise<Files> {
  const { depth, sources, failure, timeoutMs = 60_000 } = request;
  const isForeign = cluster instanceof ForeignCluster;
  const about = isForeign ? foreignFacts(cluster) : clusterFacts(cluster.record.spec, cluster.record.state);
  const leftOut: string[] = [];
  const orNoted = async (what: string, read: (task: Task) => Promise<Record<string, string>>) =>
    within(timeoutMs, task.signal, (signal) => read({ ...task, signal })).catch((error: unknown) => {
      leftOut.push(`${what}: ${messageOf(error)}`);
      return {};
    });
  const [machines, api, secrets, own, provider, volumes] = await Promise.all([
    Promise.all(
      sources.map((source) => collectMachine(source, { ...shareOf(source, sources, about), depth, timeoutMs }, task)),
    ),
    collectApi(() => cluster.connect(), Math.min(timeoutMs, 30_000), task.signal),
    isForeign ? foreignSecrets(cluster) : secretsOf(cluster),
    depth === 'full' && !isForeign ? orNoted("slipway's own files", () => ownFiles(cluster, leftOut)) : {},
    depth === 'full' && !isForeign
      ? orNoted("the provider's view", async (task) => (await cluster.provider.evidence?.(task)) ?? {})
      : {},
    failure ? {} : orNoted('stuck volumes', (task) => volumeFiles(cluster, task, timeoutMs)),
  ]);

  // Any pod may print a Secret, and only one that is known can be hidden.
  for (const { facts, files } of api.knowsSecrets ? [] : machines) {
    const unsafe = [...files.keys()].filter((path) => path.startsWith('pods/') && !isOwnPod(path.split('_')[1] ?? ''));
    for (const path of unsafe) files.delete(path);
    if (unsafe.length > 0)
      leftOut.push(`${facts.name}: the logs of pods that are not slipway's, as the Secrets are not known`);
  }
  const names = [about.name, ...sources.flatMap(({ name, address }) => [name, address])];
  const redactor = new Redactor().learn([...secrets, ...api.secrets], names);
  const hide = (text: string): string => redactor.hide(text);
  const files: Files = new Map();
  const add = (folder: string, entries: Iterable<[string, string]>): void => {
    for (const [path, text] of entries) files.set(folder + path, hide(text));
  };
  const problem = ({ code, message }: { code: string; message: string }) => ({ code, message: hide(message) });
  const facts: Facts = {
    format: logBundleFormat.version,
    gatheredAt: new Date().toISOString(),
    cluster: about,
    machines: machines.map(({ facts }) => ({ ...facts, unreached: facts.unreached && problem(facts.unreached) })),
    addons: (isForeign ? [] : await ownAddons(cluster).catch(() => [])).map(({ workload, file }) => ({
      name: nameOf(workload),
      file,
    })),
    failure: failure && {
      ...problem(failure),
      kind: failure.kind,
      problems: failure.problems.map((each) => ({ ...problem(each), path: each.path })),
    },
    leftOut: [...machines.flatMap((machine) => machine.leftOut), ...api.leftOut, ...leftOut].map(hide),
  };
  files.set(factsFile, `${JSON.stringify(facts, null, 2)}\n`);
  add('', Object.entries({ ...own, ...volumes }));
  add('provider/', Object.entries(provider));
  add('api/', [['readyz.txt', api.health]]);
  for (const [name, value] of api.objects)
    files.set(`api/${name}.json`, `${JSON.stringify(scrubbed(value, hide), null, 2)}\n`);
  for (const machine of machines) add(`machines/${machine.facts.name}/`, machine.files);
  return files;
}

async function volumeFiles(cluster: Examined, task: Task, timeoutMs: number): Promise<Record<string, string>> {
  const stuck = await findStuckVolumes(cluster, task, timeoutMs);
  return stuck.length > 0 ? { [stuckVolumesFile]: `${JSON.stringify(stuck, null, 2)}\n` } : {};
}

async function ownFiles({ folder, record }: StoredCluster, leftOut: string[]): Promise<Record<string, string>> {
  const endOf = async (path: string): Promise<string> => {
    const file = await unlessMissing(open(path));
    if (!file) return '';
    try {
      const start = Math.max(0, (await file.stat()).size - maxOwnFileBytes);
      const { buffer, bytesRead } = await file.read(Buffer.alloc(maxOwnFileBytes), 0, maxOwnFileBytes, start);
      const text = buffer.toString('utf8', 0, bytesRead);
      if (start > 0) leftOut.push(`all but the end of ${path}`);
      return start > 0 ? text.replace(/^.*\n?/, '') : text;
    } finally {
      await file.close();
    }
  };
  // The user's objects may hold secrets in any form.
  const spec = { ...withoutSecrets(record.spec).spec, manifests: [] };
  return {
    'release.json': JSON.stringify({ provider: record.provider, ...record.release }, null, 2),
    'spec.yaml': toYaml(scrubbed(JSON.parse(JSON.stringify(spec)))),
    'slipway.log': await endOf(folder.pathOf('log')),
    'journal.jsonl': await endOf(folder.pathOf('journal')),
  };
}
