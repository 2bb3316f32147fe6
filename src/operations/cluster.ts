import { SlipwayError } from '../base/errors.ts';
import { attempt, run } from '../base/process.ts';
import type { ClusterSelector, CreateOptions, ExecResult, WaitOptions } from './api.ts';
import { checkCluster } from './checks/check.ts';
import type { Cluster } from './cluster-api.ts';
import { kubectlCommand, machineCommand } from './commands.ts';
import { create } from './create/create.ts';
import { deleteMatching } from './delete.ts';
import { lifeOf } from './life.ts';
import { loadIntoCluster } from './load/load.ts';
import { clusterStatus } from './status.ts';
import { StoredCluster } from './stored-cluster.ts';

const optionNames = new Set<string>([
  ...[
    'config',
    'name',
    'dir',
    'provider',
    'kubernetes',
    'controlPlanes',
    'workers',
    'simulateDevices',
    'kubeconfig',
    'keepOnFailure',
    'confirmErase',
  ],
  ...['env', 'onEvent', 'signal', 'timeoutMs'],
]);

export async function createCluster(options: CreateOptions = {}): Promise<Cluster> {
  refuseUnknown(options);
  const { cluster, isNew } = await create(options);
  return clusterHandle(cluster, { deleteOnDispose: isNew });
}

/** A config's field given as an option would otherwise make a different cluster without a word. */
function refuseUnknown(options: CreateOptions): void {
  const unknown = Object.keys(options).filter((name) => !optionNames.has(name));
  if (unknown.length === 0) return;
  throw new SlipwayError('invalid-option', `createCluster has no option ${unknown.join(', ')}.`, {
    kind: 'usage',
    hint: "A config's fields go under `config`.",
  });
}

export async function openCluster(options: ClusterSelector = {}): Promise<Cluster> {
  return clusterHandle(await StoredCluster.open(options), { deleteOnDispose: false });
}

function clusterHandle(stored: StoredCluster, { deleteOnDispose }: { deleteOnDispose: boolean }): Cluster {
  const { record, folder, settings } = stored;
  const remove = async (options: WaitOptions = {}): Promise<void> => {
    await deleteMatching({ ...options, dir: folder.path, env: settings.env }, record.id);
  };
  return {
    name: record.name,
    dir: folder.path,
    get kubernetes(): string {
      return stored.record.release.version;
    },
    get server(): string {
      return stored.record.server ?? '';
    },
    kubeconfig: folder.kubeconfig,
    context: stored.contextName,
    get ports(): Cluster['ports'] {
      return stored.record.ports;
    },
    async kubectl(args, { input } = {}): Promise<string> {
      const { command, env } = await kubectlCommand(stored, args);
      return run(command, { env, input, purpose: 'run kubectl' });
    },
    async exec(node, program, { input } = {}): Promise<ExecResult> {
      const { command, env } = await machineCommand(stored, node, program, false);
      return attempt(command, { env, input });
    },
    loadImage: (images, options) => loadIntoCluster(stored, { images: [images].flat() }, options),
    loadArchive: (files, options) => loadIntoCluster(stored, { archives: [files].flat() }, options),
    status: () => clusterStatus(stored),
    check: (options = {}) => checkCluster(stored, options),
    ...lifeOf(stored),
    delete: remove,
    [Symbol.asyncDispose]: async () => (deleteOnDispose ? remove() : undefined),
  };
}
