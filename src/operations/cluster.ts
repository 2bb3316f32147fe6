import { attempt, run } from '../base/process.ts';
import { type CheckReport, checkCluster } from './checks/check.ts';
import { kubectlCommand, machineCommand } from './commands.ts';
import { deleteMatching } from './delete.ts';
import type { ClusterSelector, EnvironmentOptions, OperationOptions } from './options.ts';
import { type ClusterStatus, clusterStatus, type PublishedPort } from './status.ts';
import { StoredCluster } from './stored-cluster.ts';

type Options = Omit<OperationOptions, 'env'>;

/** A cluster that exists. Leaving an `await using` block deletes one that `createCluster` gave. */
export interface Cluster extends AsyncDisposable {
  readonly name: string;
  readonly dir: string;
  /** The exact version. */
  readonly kubernetes: string;
  /** The API's URL. */
  readonly server: string;
  /** The path of a kubeconfig that holds this cluster alone. */
  readonly kubeconfig: string;
  /** The name of its context, there and in the user's kubeconfig. */
  readonly context: string;
  readonly ports: readonly PublishedPort[];
  /** Gives kubectl's output, or fails with its complaint. */
  kubectl(args: readonly string[], options?: { input?: string }): Promise<string>;
  /** Runs a command as root on a node. */
  exec(node: string, command: readonly [string, ...string[]], options?: { input?: string }): Promise<ExecResult>;
  status(): Promise<ClusterStatus>;
  check(options?: Options): Promise<CheckReport>;
  delete(options?: Options): Promise<void>;
}

export interface ExecResult {
  exitCode: number;
  stdout: string;
  stderr: string;
}

/** An existing cluster. As the caller did not make it, `await using` leaves it be. */
export async function openCluster(options: ClusterSelector & EnvironmentOptions = {}): Promise<Cluster> {
  return { ...clusterHandle(await StoredCluster.open(options)), [Symbol.asyncDispose]: async () => {} };
}

export function clusterHandle(stored: StoredCluster): Cluster {
  const { record, folder, settings } = stored;
  const remove = async (options: Options = {}): Promise<void> => {
    await deleteMatching({ ...options, dir: folder.path, env: settings.env }, record.id);
  };
  return {
    name: record.name,
    dir: folder.path,
    kubernetes: record.release.version,
    server: record.server ?? '',
    kubeconfig: folder.kubeconfig,
    context: stored.contextName,
    ports: record.ports,
    async kubectl(args, { input } = {}): Promise<string> {
      const { command, env } = await kubectlCommand(stored, args);
      return run(command, { env, input, purpose: 'run kubectl' });
    },
    exec: async (node, command, { input } = {}) =>
      attempt(await machineCommand(stored, node, command, false), { input }),
    status: () => clusterStatus(stored),
    check: (options = {}) => checkCluster(stored, options),
    delete: remove,
    [Symbol.asyncDispose]: () => remove(),
  };
}
