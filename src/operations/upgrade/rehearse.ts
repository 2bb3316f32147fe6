import { realpath } from 'node:fs/promises';
import { digestOf } from '../../base/digest.ts';
import { messageOf, SlipwayError } from '../../base/errors.ts';
import { exists } from '../../base/files.ts';
import { chooseProvider } from '../../providers/providers.ts';
import { realDevicesOf } from '../../spec/devices.ts';
import { loadSpec } from '../../spec/load.ts';
import { localProviders, machineOrigin } from '../../spec/providers.ts';
import { rehearsalName } from '../../spec/rehearsal.ts';
import type { ClusterSpec, NodeGroup, NodeSettings } from '../../spec/spec.ts';
import { notRepresented } from '../../spec/stand-ins.ts';
import { either } from '../../spec/suggest.ts';
import { oldestOf } from '../../spec/versions.ts';
import type { WaitOptions } from '../api.ts';
import { create } from '../create/create.ts';
import { deleteMatching } from '../delete.ts';
import { ClusterFolder } from '../folder.ts';
import { nameInUse } from '../names.ts';
import { runContextOf } from '../options.ts';
import type { ClusterRecord } from '../record.ts';
import { StoredCluster } from '../stored-cluster.ts';

export interface RehearseOptions extends WaitOptions {
  /** A local one. By default the cluster's own if that is local, else the one that a create would choose. */
  provider?: string | undefined;
  simulateDevices?: boolean | undefined;
}

export interface Rehearsed<T> {
  result: T;
  /** In what the rehearsal differed from the cluster, a sentence each. */
  notRehearsed: string[];
}

/** Runs `upgrade` on a local copy of the cluster's shape, version and settings, which is removed however it ends. */
export async function rehearseUpgrade<T>(
  cluster: StoredCluster,
  options: RehearseOptions,
  upgrade: (rehearsal: StoredCluster) => Promise<T>,
): Promise<Rehearsed<T>> {
  const { onEvent, signal, timeoutMs } = options;
  const { emit } = runContextOf(options);
  const { env } = cluster.settings;
  const { spec, notRehearsed } = await rehearsalOf(cluster, options.provider, options.simulateDevices);
  const rehearses = await realpath(cluster.folder.path);
  const folder = ClusterFolder.named(spec.name, cluster.settings);
  /** Resolves to false if there is a cluster that is no rehearsal of this one. It heeds no interrupt. */
  const removeOwn = async (): Promise<boolean> => {
    const there = await folder.record.read();
    if (there?.rehearses === rehearses) await deleteMatching({ name: spec.name, env, onEvent }, there.id);
    return !there || there.rehearses === rehearses;
  };

  if (!(await removeOwn())) throw nameInUse(spec.name);
  for (const message of notRehearsed) emit({ type: 'warning', code: 'not-rehearsed', message });
  try {
    await create({ spec, rehearses, env, kubeconfig: false, onEvent, signal, timeoutMs });
    return { result: await upgrade(await StoredCluster.open({ name: spec.name, env })), notRehearsed };
  } finally {
    await removeOwn().catch((error: unknown) => {
      const message = `The rehearsal ${spec.name} is still there: ${messageOf(error)}`;
      emit({ type: 'warning', code: 'not-cleaned-up', message });
    });
  }
}

/** The rehearsal's spec. It makes nothing. */
export async function rehearsalOf(
  { record, settings }: Pick<StoredCluster, 'record' | 'settings'>,
  asked: string | undefined,
  simulateDevices = false,
): Promise<{ spec: ClusterSpec; notRehearsed: string[] }> {
  const real = record.askedSpec ?? record.spec;
  const isLocal = machineOrigin(real) === 'local';
  const provider = asked ?? (isLocal ? record.provider : await chooseProvider('auto', settings));
  if (!localProviders.some((name) => name === provider))
    throw new SlipwayError('unknown-provider', `A rehearsal runs on ${either(localProviders)}.`, { kind: 'usage' });

  const notes = new Set(["The rehearsal has the cluster's manifests, but none of its other workloads, nor its data."]);
  const manifests: ClusterSpec['manifests'] = [];
  for (const entry of real.manifests) {
    if (typeof entry !== 'string' || (await exists(entry))) manifests.push(entry);
    else notes.add(`The manifest ${entry} is gone, and is left out.`);
  }
  // Not `<name>-rehearsal`, which is the name of one that the user makes and keeps.
  const mark = digestOf(record.id).slice(0, 4);
  const name = rehearsalName({ ...real, name: `${real.name}-${mark}` });
  const config = JSON.parse(
    JSON.stringify({ ...(isLocal ? besideItself(real, simulateDevices, notes) : real), manifests }),
  );
  const overrides = { name, provider, simulateDevices, kubernetes: startingVersion(record, notes) };
  const { spec, warnings } = await loadSpec({ config }, { overrides });
  for (const { code, path, message } of warnings) if (code === 'not-rehearsed') notes.add(`${path} - ${message}`);
  return { spec, notRehearsed: [...notes] };
}

function startingVersion({ release, behind }: ClusterRecord, notes: Set<string>): string {
  const others = [...Object.values(behind?.controlPlanes ?? {}), ...Object.values(behind?.kubelets ?? {})];
  const oldest = oldestOf([release.version, ...others]);
  if (oldest !== release.version)
    notes.add(`The cluster runs several versions; all of the rehearsal starts at ${oldest}.`);
  return oldest;
}

/** The config of a local cluster's copy, which can run beside it and can write to nothing that it has. */
function besideItself(spec: ClusterSpec, simulates: boolean, notes: Set<string>): object {
  const apart = <S extends NodeSettings>(settings: S): object => {
    if (settings.ports.length > 0) notes.add("Ports are published on free ones of the host's loopback.");
    for (const { hostPath } of settings.mounts.filter(({ readOnly }) => !readOnly))
      notes.add(`${hostPath} is mounted read-only, so that the rehearsal cannot change it.`);
    return {
      ...settings,
      ports: settings.ports.map(({ nodePort, protocol }) => ({ nodePort, protocol, hostPort: 0 })),
      mounts: settings.mounts.map(({ hostPath, nodePath }) => ({ hostPath, nodePath, readOnly: true })),
    };
  };
  const group = (one: NodeGroup): object => {
    // This host's GPUs are the cluster's.
    const isBare = realDevicesOf(one).length > 0 && !simulates;
    if (isBare) notes.add(notRepresented(one));
    return { ...apart(one), nodes: one.nodes?.map(apart), ...(isBare && { devices: undefined }) };
  };
  if (spec.registry) notes.add("The rehearsal's registry is its own, and empty.");
  const { extraNames } = spec.networking.apiServer;
  return {
    ...spec,
    conventions: 'slipway',
    placement: undefined,
    registry: spec.registry && { port: 0 },
    controlPlane: group(spec.controlPlane),
    pools: spec.pools.map(group),
    // Two clusters on one engine cannot have the same range.
    networking: { ...spec.networking, nodeSubnet: undefined, apiServer: { extraNames } },
  };
}
