import { realpath } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { type Problem, SlipwayError } from '../../base/errors.ts';
import type { Emit } from '../../base/events.ts';
import { exists } from '../../base/files.ts';
import { type Settings, settingsFrom } from '../../base/settings.ts';
import type { LoadOptions, Overrides } from '../../spec/load.ts';
import { machineOrigin } from '../../spec/providers.ts';
import { clusterName } from '../../spec/rules.ts';
import type { ClusterSpec } from '../../spec/spec.ts';
import type { CreateOptions } from '../api.ts';
import { bundleDefaults } from '../fetch.ts';
import { ClusterFolder, defaultClusterName } from '../folder.ts';
import { nameInUse } from '../names.ts';
import { StoredCluster } from '../stored-cluster.ts';
import { loadForStage } from './provisioning.ts';

export const installConfigName = 'install-config.yaml';

/** Which cluster is meant, and from which config. */
export interface StageOptions extends Omit<CreateOptions, 'kubeconfig' | 'keepOnFailure'> {
  /** A config that has been read already. */
  spec?: ClusterSpec | undefined;
  /** With `spec`, the folder of the cluster that it rehearses. */
  rehearses?: string | undefined;
  /** More settings that win over the config's. */
  overrides?: Overrides | undefined;
  /** Throws if the target cannot be made of this config. It is asked before anything is fetched or written. */
  accept?(spec: ClusterSpec): void;
  /** For a config that is to change a cluster. */
  findExisting?: LoadOptions['findExisting'];
  tolerates?: LoadOptions['tolerates'];
  /** Who makes the machines of a cloud's install-config. By default slipway, unless the folder has boot documents. */
  machinesBy?: 'user' | 'either' | undefined;
}

/** A cluster as it is asked for, and where its files go. */
export interface Wanted {
  spec: ClusterSpec;
  folder: ClusterFolder;
  /** What a cloud's install-config comes to if the user boots the machines after all. */
  bootedSpec?: ClusterSpec | undefined;
  /** For a rehearsal, the real cluster's folder. */
  rehearses?: string | undefined;
}

/** The config is the one named, else the folder's install-config, else that of the cluster that is there. */
export async function findWanted(options: StageOptions, settings: Settings, emit: Emit): Promise<Wanted> {
  const { dir, name, provider, kubernetes, controlPlanes, workers } = options;
  const chosen = {
    provider,
    kubernetes,
    controlPlanes,
    workers,
    simulateDevices: options.simulateDevices || undefined,
  };
  if (options.spec)
    return {
      spec: options.spec,
      folder: ClusterFolder.at({ dir, name: options.spec.name }, settings),
      rehearses: options.rehearses,
    };
  const config = options.config ?? (await installConfigIn(dir));
  const isChanged = [...Object.values(chosen), options.overrides].some((one) => one !== undefined);
  const read = async (given: unknown, naming: { name?: string | undefined } = { name }): Promise<Wanted> => {
    const { spec, warnings, rehearsal, bootedSpec } = await loadForStage(
      typeof given === 'string' ? { file: given } : { config: given },
      {
        findExisting: options.findExisting,
        tolerates: options.tolerates,
        overrides: {
          ...(await bundleDefaults(settings)),
          ...naming,
          ...chosen,
          ...options.overrides,
        },
      },
      { machinesBy: options.machinesBy, folderOf: (name) => ClusterFolder.at({ dir, name }, settings) },
    );
    emitWarnings(warnings, emit);
    if (!rehearsal) return { spec, bootedSpec, folder: ClusterFolder.at({ dir, name: spec.name }, settings) };
    const folder = ClusterFolder.named(spec.name, settings);
    const there = await folder.record.read();
    if (there && machineOrigin(there.spec) !== 'local') throw nameInUse(spec.name);
    return { spec, folder, rehearses: dir && resolve(dir) };
  };
  if (config !== undefined) return read(config);

  // A bad name is a fault of the config, and is reported as one.
  if (dir === undefined && name !== undefined && clusterName(name)) return read({});
  const folder = ClusterFolder.at(options, settings);
  const record = (await StoredCluster.find(folder, settings))?.record;
  if (!record || (name ?? record.name) !== record.name) return read({});
  const booted = record.state === 'staged' ? record.bootedSpec : undefined;
  const asked = (options.machinesBy === 'user' ? booted : undefined) ?? record.askedSpec ?? record.spec;
  const bootedSpec = options.machinesBy === 'either' ? booted : undefined;
  if (!isChanged) return { spec: asked, bootedSpec, folder, rehearses: record.rehearses };
  if (record.state !== 'staged' && machineOrigin(asked) === 'local' && !options.findExisting) return read({});
  // The name has picked the cluster, and is not one for its rehearsal.
  const changed = await read(asked, {});
  return { ...changed, rehearses: changed.spec.name === record.name ? record.rehearses : await realpath(folder.path) };
}

export async function installConfigIn(dir: string | undefined): Promise<string | undefined> {
  const file = dir && join(dir, installConfigName);
  return file && (await exists(file)) ? file : undefined;
}

/** openshift-install would read it unasked, and one who expects that must not get some other cluster. */
export async function refuseBesideInstallConfig(options: StageOptions): Promise<void> {
  if (options.config !== undefined || options.dir !== undefined || !(await exists(installConfigName))) return;
  // The name of a cluster that exists is a name for its folder.
  if (options.name && (await ClusterFolder.at(options, settingsFrom(options.env)).record.read())) return;
  throw new SlipwayError(
    'cluster-not-named',
    `There is an ${installConfigName} here, but no file or folder was named.`,
    {
      kind: 'usage',
      hint: 'Add "--dir ." to use it, or name another config with -f.',
    },
  );
}

/** The same for a command that acts on a cluster, and was given neither its name nor its folder. */
export async function refuseDefaultBesideInstallConfig(): Promise<void> {
  if (!(await exists(installConfigName))) return;
  throw new SlipwayError('cluster-not-named', `There is an ${installConfigName} here, but no cluster was named.`, {
    kind: 'usage',
    hint: `Add "--dir ." for this folder's cluster, or "--name ${defaultClusterName}" for the default one.`,
  });
}

/** No colon follows the path, or what comes after `password:` would be hidden as a secret. */
export function emitWarnings(warnings: Problem[], emit: Emit): void {
  for (const { code, message, path } of warnings) emit({ type: 'warning', code, message: `${path} - ${message}` });
}
