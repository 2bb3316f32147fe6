import { rm } from 'node:fs/promises';
import { authorities } from '../../assets/pki.ts';
import { Succession } from '../../assets/trust.ts';
import type { Task } from '../../base/events.ts';
import { renewInKubeconfig } from '../../kube/user-kubeconfig.ts';
import type { WaitOptions } from '../api.ts';
import { type Change, withChange } from '../change/change.ts';
import { requireFinished } from '../change/unfinished.ts';
import { renewPoolCredential } from '../cloud/pool-credential.ts';
import { startMachines } from '../power/start.ts';
import { startRelay } from '../relay.ts';
import { writeKubeconfig } from '../stages/early-kubeconfig.ts';
import { observe } from '../status.ts';
import { runStep, stepRunner } from '../steps.ts';
import type { StoredCluster } from '../stored-cluster.ts';
import type { RotationChoices, RotationPhase, RotationResult } from './api.ts';
import { deliver } from './deliver.ts';
import { earliestExpiry, leavesOf, rotateCommand } from './expiry.ts';
import { changesAuthorities, phasesFor } from './phases.ts';
import { type Progress, progressFile } from './progress.ts';
import { podsOlderThan, publishTrust, restartAddons } from './publish.ts';
import { type Reach, reachMachines, unreachable } from './reach.ts';

export function rotateCertificates(
  cluster: StoredCluster,
  options: RotationChoices & WaitOptions = {},
): Promise<RotationResult> {
  return withChange(cluster, 'rotate-certs', options, (change) => rotate(change, options));
}

export async function rotate(change: Change, choices: RotationChoices): Promise<RotationResult> {
  const { cluster } = change;
  const [earlier, expiry] = await Promise.all([progressFile(cluster.folder).read(), earliestExpiry(cluster)]);
  const standing = { reached: earlier?.phase, authorityExpired: expiry?.isAuthority === true && expiry.expired };
  const phases = phasesFor(standing, choices, rotateCommand(cluster, true));
  const hadExpired = expiry?.expired === true || earlier?.hadExpired === true;
  await requireRotatable(cluster, hadExpired);

  const wasDown = cluster.provider.local !== undefined && (await observe(cluster)).down.length > 0;
  if (wasDown) await startMachines(change, { serve: false });
  const reach = await runStep(change.context, {
    id: 'reach',
    title: 'Reach the machines',
    failure: 'infrastructure',
    run: (task) => reachMachines(change, task),
  });
  if (reach.skipped.length > 0 && choices.ca && !phases.includes('replacing'))
    throw unreachable(reach, 'New authorities would shut out the nodes that cannot be reached.');

  const rotation = new Rotation(change, reach, earlier, hadExpired);
  for (const phase of phases) await rotation.go(phase);
  await renewPoolCredential(change);
  const result = await rotation.end();
  if (wasDown) await startMachines(change);
  return result;
}

/** What is unfinished cannot end without an API, so it gives way to certificates that have expired wherever it can. */
async function requireRotatable(cluster: StoredCluster, hasExpired: boolean): Promise<void> {
  // Static pods are rendered at the recorded versions. That puts a moving node back, as an upgrade itself does with
  // one that fails, but etcd's members may be past going back.
  const moving = cluster.record.upgrades?.at(-1)?.moving ?? [];
  if (moving.some(({ part }) => !hasExpired || part === 'etcd'))
    await requireFinished(cluster, ['upgrade', 'rollback']);
  // A control plane that an apply has yet to add, or that a restore has stopped, must not be started as it is.
  if (!hasExpired) await requireFinished(cluster, ['apply', 'snapshot restore']);
}

/** Each phase changes the authorities in the folder, issues every certificate anew, and takes all to the machines. */
class Rotation {
  private readonly kubeconfigs = new Set<string>();
  private readonly step: ReturnType<typeof stepRunner>;

  constructor(
    private readonly change: Change,
    private readonly reach: Reach,
    private progress: Progress | undefined,
    private hadExpired: boolean,
  ) {
    this.step = stepRunner(change.context, 'other');
  }

  async go(phase: RotationPhase): Promise<void> {
    const { change, reach } = this;
    // Before the phase is recorded, so that no later run can make authorities a second time.
    if (changesAuthorities(phase) && !changesAuthorities(this.progress?.phase)) await this.succeed('nominate');
    await this.record({ ...this.progress, phase });
    if (phase === 'paused') return;

    await this.step(`${phase}/issue`, 'Issue certificates', async (task) => {
      if (phase === 'issuing' || phase === 'replacing') await this.succeed('promote');
      // A kubeconfig is known by its CA, so it must learn of the new one before the old is forgotten.
      if (phase === 'replacing') await this.shareKeys(task);
      if (phase === 'dropping' || phase === 'replacing') await this.succeed('forgetPrevious');
      const leaves = leavesOf(reach.members.map(({ node }) => node));
      await change.withAssets(this.version, (assets) => Promise.all(leaves.map((leaf) => assets.renew(leaf))));
      await change.reconnect();
      await this.shareKeys(task);
    });
    await deliver(change, reach, phase);
    const entry = await change.cluster.adminEntry();
    await change.withAssets(this.version, ({ inputs }) => startRelay(change.cluster, inputs, entry));
    if (phase === 'renewing' || phase === 'issuing') return;

    await this.step(`${phase}/publish`, 'Publish the authorities in the cluster', (task) => publishTrust(change, task));
    await this.record({
      phase,
      publishedAt: this.progress?.publishedAt ?? new Date().toISOString().replace(/\.\d+/, ''),
    });
    const wait = reach.skipped.length === 0;
    await this.step(`${phase}/addons`, 'Restart the add-ons', (task) => restartAddons(change, { wait }, task));
  }

  async end(): Promise<RotationResult> {
    const { cluster, client, context } = this.change;
    const { phase, publishedAt } = this.progress ?? {};
    const podsToRestart = publishedAt
      ? await this.step('pods', 'Find pods that know only the old CA', (task) =>
          podsOlderThan(client, publishedAt, task),
        )
      : [];
    const skipped: string[] = [];
    for (const { place, reason } of this.reach.skipped) {
      const renewsItself = phase === 'renewing' && place.cameByItself && place.role === 'worker';
      const message = `${place.name} cannot be reached, and ${renewsItself ? 'is left to renew its own' : 'keeps its old'} certificates. ${reason}`;
      context.emit({ type: 'warning', code: 'node-skipped', message });
      if (!renewsItself) skipped.push(place.name);
    }
    // The API is back, so the rest can wait its turn again; but not for an upgrade, which would wait for the rotation.
    this.hadExpired &&= (cluster.record.upgrades?.at(-1)?.moving.length ?? 0) > 0;
    // What those lack, a plain rotation brings them.
    if (skipped.length > 0) await this.record({ phase: 'renewing' });
    else if (phase === 'paused') await this.record({ phase, publishedAt });
    else await rm(progressFile(cluster.folder).path, { force: true });
    return {
      cluster: cluster.record.name,
      authorities: phase === 'renewing' ? 'kept' : phase === 'paused' ? 'both-trusted' : 'replaced',
      expiresAt: (await earliestExpiry(cluster))?.expiresAt ?? '',
      nodes: this.reach.members.map(({ node }) => node.name),
      skipped,
      kubeconfigs: [...this.kubeconfigs],
      podsToRestart,
    };
  }

  private get version(): string {
    return this.change.cluster.record.release.version;
  }

  private async record(progress: Progress): Promise<void> {
    await progressFile(this.change.cluster.folder).write({ ...progress, hadExpired: this.hadExpired || undefined });
    this.progress = progress;
  }

  private succeed(how: 'nominate' | 'promote' | 'forgetPrevious'): Promise<void> {
    return this.change.withAssets(this.version, async (assets) => {
      for (const authority of authorities) await new Succession(assets, authority)[how]();
    });
  }

  private async shareKeys({ emit, signal }: Task): Promise<void> {
    const { cluster } = this.change;
    const entry = await this.change.withAssets(this.version, (assets) => writeKubeconfig(cluster, assets, emit));
    if (!entry) throw cluster.unfinished();
    const search = { paths: cluster.record.kubeconfigFiles, env: cluster.settings.env, signal };
    const { renewed, failures } = await renewInKubeconfig(entry, search);
    for (const file of [cluster.folder.kubeconfig, ...renewed]) this.kubeconfigs.add(file);
    for (const { message } of failures)
      emit({
        type: 'warning',
        code: 'kubeconfig-not-renewed',
        message: `${message} ${cluster.folder.kubeconfig} has the new keys.`,
      });
  }
}
