import { join } from 'node:path';
import { admissionObjects, firstJoinToken, joinToken } from '../assets/boot/admission.ts';
import { type BootRole, bootDocument, bootRoles, isFounder, singleNodeRole } from '../assets/boot/documents.ts';
import { cloudInit, type DocumentFormat, ignition } from '../assets/boot/formats.ts';
import type { Assets } from '../assets/graph.ts';
import { messageOf, SlipwayError } from '../base/errors.ts';
import { timeLimit } from '../base/events.ts';
import { readIfPresent, writeAtomically } from '../base/files.ts';
import { Applier } from '../kube/apply.ts';
import type { Release } from '../release/releases.ts';
import { machineOrigin, providerNameOf } from '../spec/providers.ts';
import { bundleUrl as bundleUrlRule } from '../spec/site-rules.ts';
import type { ClusterSpec } from '../spec/spec.ts';
import { bundleFileOf, bundleOf } from './boot-bundle.ts';
import { nextSteps, type WrittenDocuments } from './boot-next-steps.ts';
import { type StageOptions, withStagedCluster } from './stages/stage.ts';
import { noteDocuments } from './stages/written-documents.ts';
import { type RunContext, runStep } from './steps.ts';
import type { StoredCluster } from './stored-cluster.ts';

export type BootTarget = 'ignition-configs' | 'single-node-ignition-config' | 'cloud-init';

export interface BootDocuments extends WrittenDocuments {
  /** For the user to read. */
  nextSteps: string;
}

interface Choice {
  /** By default both `ignition-configs` and `cloud-init`. */
  target?: BootTarget | undefined;
  /** In place of the config's. */
  bundleUrl?: string | undefined;
}

/** `create ignition-configs`, `create single-node-ignition-config` and `create cloud-init`. */
export async function stageBootDocuments({
  target,
  bundleUrl,
  ...options
}: StageOptions & Choice): Promise<BootDocuments> {
  const fault = bundleUrl !== undefined && bundleUrlRule(bundleUrl);
  if (fault) throw new SlipwayError('invalid-url', `--bundle-url: ${fault}`, { kind: 'usage' });
  return withStagedCluster({ ...options, machinesBy: 'user', accept: (spec) => requireFit(spec, target) }, (stage) =>
    writeBootDocuments(stage.cluster, stage.assets, stage.release, stage.context, { target, bundleUrl }),
  );
}

/** Writes the documents and, unless one was given, the bundle. The caller holds the folder's lock. */
export async function writeBootDocuments(
  cluster: StoredCluster,
  assets: Assets,
  release: Release,
  context: RunContext,
  { target, bundleUrl }: Choice = {},
): Promise<BootDocuments> {
  const { folder, record } = cluster;
  const { spec } = record;
  const path = bundleFileOf(cluster);
  // A later stage, or the create, writes the documents again and must not lose the flag.
  const lastFlag = join(folder.pathOf('assets'), 'boot/bundle.url');
  if (bundleUrl !== undefined) await writeAtomically(lastFlag, bundleUrl);
  const url = bundleUrl ?? spec.bundleUrl ?? (await readIfPresent(lastFlag));
  const wanted = documentsOf(cluster, target);
  const { sha256, expiresAt, isRenewed } = await runStep(context, {
    id: 'boot-documents',
    title: 'Write the bundle and the boot documents',
    failure: 'other',
    run: (task) =>
      assets.settling(async () => {
        const pinned = bundleOf(cluster, release, task);
        await Promise.all(wanted.map(([format, role]) => assets.get(bootDocument(format, role, { pinned, url }))));
        const [{ token, expiresAt }, firstId] = await Promise.all([assets.get(joinToken), assets.get(firstJoinToken)]);
        return { sha256: await assets.get(pinned), expiresAt, isRenewed: !token.startsWith(firstId) };
      }),
  });
  if (isRenewed) await registerToken(cluster, assets, context);
  const files = wanted.map(([format, role]) => ({
    file: `${role.name}.${format.extension}`,
    role: role.role,
    ...(role.role === 'worker' && { pool: role.pool }),
    holdsKeys: isFounder(role),
  }));
  const withManifests = files.filter(({ holdsKeys }) => holdsKeys).map(({ file }) => file);
  await noteDocuments(cluster, withManifests);
  const written = { name: record.name, dir: folder.path, files, bundle: { path, sha256 }, tokenExpiresAt: expiresAt };
  return { ...written, nextSteps: nextSteps(written, spec, url) };
}

function requireFit(spec: ClusterSpec, target: BootTarget | undefined): void {
  if (machineOrigin(spec) !== 'self-booting') {
    const message = `With the provider ${providerNameOf(spec.provider)}, slipway installs the machines itself, so they need no boot documents.`;
    const hint = 'Run "slipway create cluster". For machines that you boot yourself, set "provider: none".';
    throw new SlipwayError('not-self-booting', message, { kind: 'config', hint });
  }
  const { count } = spec.controlPlane;
  if (target === 'single-node-ignition-config' && count !== 1) {
    throw new SlipwayError('not-single-node', `A single node is one control plane, but the config has ${count}.`, {
      kind: 'config',
      hint: 'Ask for one, or run "slipway create ignition-configs".',
    });
  }
}

function documentsOf({ record }: StoredCluster, target: BootTarget | undefined): [DocumentFormat, BootRole][] {
  const { spec, state, name } = record;
  const isSingle = spec.controlPlane.count === 1;
  const all = (format: DocumentFormat, roles: BootRole[]): [DocumentFormat, BootRole][] =>
    roles.map((role) => [format, role]);
  const either = [...bootRoles(spec), ...(isSingle ? [singleNodeRole] : [])];
  const documents = {
    'ignition-configs': all(ignition, bootRoles(spec)),
    'single-node-ignition-config': all(ignition, [singleNodeRole]),
    'cloud-init': all(cloudInit, either),
    both: [...all(ignition, either), ...all(cloudInit, either)],
  }[target ?? 'both'];
  // A second first machine would begin a second cluster with the same keys and address.
  const fitting = documents.filter(([, { role }]) => state !== 'created' || role === 'worker');
  if (fitting.length > 0) return fitting;
  throw new SlipwayError('cluster-exists', `The cluster ${name} runs already.`, {
    hint: '"slipway create ignition-configs" makes documents for more workers.',
  });
}

/** A cluster that runs knows only the token that it began with. */
async function registerToken(cluster: StoredCluster, assets: Assets, context: RunContext): Promise<void> {
  const objects = await admissionObjects(assets);
  await runStep(context, {
    id: 'join-token',
    title: 'Tell the cluster of the new join token',
    failure: 'other',
    async run(task): Promise<void> {
      const client = await cluster.connect();
      try {
        await client.text('GET', '/version', { signal: task.signal, timeoutMs: 5000 });
        const signal = timeLimit(60_000, task.signal);
        await new Applier(client).applyAll(objects, { ...task, signal });
      } catch (error) {
        task.signal.throwIfAborted();
        const what = `The cluster was not told of the new join token (${messageOf(error)}).`;
        if (cluster.record.state === 'created') {
          const hint = 'Run this again when its API answers. Until then no machine can join.';
          throw new SlipwayError('token-not-registered', what, { hint });
        }
        const message = `${what} If its first machine has booted already, run this again when the API answers.`;
        task.emit({ type: 'warning', code: 'token-not-registered', message });
      } finally {
        client.close();
      }
    },
  });
}
