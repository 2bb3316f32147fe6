import { join } from 'node:path';
import { exitCodes, SlipwayError } from '../../base/errors.ts';
import { shellWord } from '../../base/words.ts';
import type { ExistingFlags } from '../../operations/aks-engine/existing.ts';
import type { LogFlags } from '../../operations/aks-engine/logs.ts';
import type { ModelFlags } from '../../operations/aks-engine/model.ts';
import type { WaitOptions } from '../../operations/api.ts';
import type { ApplyResult, DisruptionOptions } from '../../operations/apply/api.ts';
import type { Request } from '../../operations/apply/request.ts';
import * as checks from '../check-options.ts';
import { destructionText, printChanges } from '../commands/apply.ts';
import { replacementText, rotationText } from '../commands/certificates.ts';
import { gaps } from '../commands/diagnose.ts';
import { upgradeText } from '../commands/upgrade.ts';
import { confirm } from '../confirm.ts';
import { showing } from '../operation.ts';
import type { OutputFlags, ProgressFlags } from '../options.ts';
import { findingsText, printable } from '../output.ts';
import { getVersions, type ListingFlags, showVersion } from './listings.ts';

/** Each command has some of them. */
type Flags = ModelFlags &
  ExistingFlags &
  LogFlags &
  ListingFlags &
  ProgressFlags &
  checks.CheckFlags &
  checks.DrainFlags & {
    debug?: boolean;
    yes?: boolean;
    newNodeCount: number;
    nodePool?: string;
    upgradeVersion: string;
    vmTimeout?: number;
    cordonDrainTimeout?: number;
  };

export const byCommand = {
  deploy,
  generate,
  scale,
  addpool,
  upgrade,
  'rotate-certs': rotateCerts,
  'get-logs': getLogs,
  'get-versions': getVersions,
  orchestrators: getVersions,
  version: showVersion,
} satisfies Record<string, (flags: Flags, words: string[]) => unknown>;

async function deploy(flags: Flags, words: string[]): Promise<void> {
  const operations = await import('../../operations/aks-engine/deploy.ts');
  const request = { ...flags, apiModel: modelIn(flags, words) };
  const { name, dir, server, kubeconfig } = await show(flags, (common) => operations.deploy(request, common));
  say(
    `Cluster ${name} is ready at ${server}`,
    `Its kubeconfig is ${kubeconfig}`,
    `Try: slipway status --dir ${shellWord(dir)}`,
  );
}

async function generate(flags: Flags, words: string[]): Promise<void> {
  const apiModel = modelIn(flags, words);
  if (apiModel === undefined)
    throw new SlipwayError('missing-option', 'Name an API model, with --api-model or after the command.', {
      kind: 'usage',
    });
  const operations = await import('../../operations/aks-engine/deploy.ts');
  const { dir, resourceGroup } = await show(flags, (common) => operations.generate({ ...flags, apiModel }, common));
  const [template, parameters] = ['', '.parameters'].map((part) => shellWord(join(dir, `azuredeploy${part}.json`)));
  say(
    `The files are in ${dir}. The template makes machines with no Kubernetes on them, so there are two more steps:`,
    `  az deployment group create -g ${shellWord(resourceGroup)} --template-file ${template} --parameters @${parameters}`,
    `  slipway create cluster --dir ${shellWord(dir)}`,
  );
}

async function scale(flags: Flags): Promise<void> {
  const { scaled } = await import('../../operations/aks-engine/changes.ts');
  const request = await scaled(await clusterIn(flags), flags.nodePool, flags.newNodeCount);
  printChanges(shown(flags), await applying(flags, request, checks.drainOptionsIn(flags), { shrinks: true }));
}

async function addpool(flags: Flags): Promise<void> {
  const { withPool } = await import('../../operations/aks-engine/changes.ts');
  const cluster = await clusterIn(flags);
  const request = await show(flags, (common) => withPool(cluster, flags.nodePool ?? '', common));
  printChanges(shown(flags), await applying({ ...flags, checks: true }, request, {}));
}

async function upgrade(flags: Flags): Promise<void> {
  const [{ withEdits }, { upgradeCluster }, { requireTarget }] = await Promise.all([
    import('../../operations/aks-engine/changes.ts'),
    import('../../operations/upgrade/upgrade.ts'),
    import('../../operations/upgrade/route.ts'),
  ]);
  const { force, controlPlaneOnly } = flags;
  const cluster = await clusterIn(flags, { takesEdits: force });
  const to = await requireTarget(cluster, flags.upgradeVersion);
  const drainTimeoutMs = flags.cordonDrainTimeout || undefined;
  const limits = { force, drainTimeoutMs, timeoutMs: (flags.vmTimeout || 20 * 60_000) + (drainTimeoutMs ?? 0) };
  const edits = force ? await show(flags, (common) => withEdits(cluster, common)) : undefined;
  if (edits) {
    printChanges(shown(flags), await applying(flags, edits.request, limits));
    await edits.settle();
  }
  const result = await checks.showingChecks(shown(flags), (common) =>
    upgradeCluster(cluster, { ...common, ...limits, to, controlPlaneOnly }),
  );
  say(upgradeText(result));
}

/** aks-engine replaces the CA too. */
async function rotateCerts(flags: Flags): Promise<void> {
  const { rotateCertificates } = await import('../../operations/certificates/rotate.ts');
  const cluster = await clusterIn(flags);
  await agree(flags, replacementText(cluster.record.name));
  const result = await show(flags, (common) => rotateCertificates(cluster, { ...common, ca: true }));
  say(rotationText(result));
  if (result.skipped.length > 0) process.exitCode = exitCodes.infrastructure;
}

async function getLogs(flags: Flags): Promise<void> {
  const operations = await import('../../operations/aks-engine/logs.ts');
  const { folder, findings, leftOut, unreached } = await show(flags, (common) => operations.getLogs(flags, common));
  say([findingsText(findings), ...gaps(leftOut), `The logs are in ${folder}`].filter(Boolean).join('\n\n'));
  if (unreached.length > 0) process.exitCode = exitCodes.infrastructure;
}

async function clusterIn(flags: Flags, { takesEdits = false } = {}): Promise<NonNullable<Request['cluster']>> {
  const { openExisting } = await import('../../operations/aks-engine/existing.ts');
  return show(flags, (common) => openExisting(flags, { ...common, takesEdits }));
}

/** With `shrinks`, the command line itself has asked for machines to be deleted. */
async function applying(
  flags: Flags,
  request: Request,
  own: DisruptionOptions,
  { shrinks = false } = {},
): Promise<ApplyResult> {
  const [{ planRequest }, { applyRequest }, { destroys }] = await Promise.all([
    import('../../operations/apply/plan.ts'),
    import('../../operations/apply/apply.ts'),
    import('../../operations/change/planned.ts'),
  ]);
  const approved = flags.yes ? undefined : await show(flags, (common) => planRequest(request, common));
  const doomed = approved?.changes.filter(destroys) ?? [];
  if (approved && doomed.length > 0) {
    const isAskedFor = shrinks && doomed.every(({ action }) => action === 'delete');
    await (isAskedFor ? agree(flags, destructionText(approved)) : confirm(destructionText(approved)));
  }
  return checks.showingChecks(shown(flags), (common) => applyRequest(request, { ...common, ...own, approved }));
}

/** For what aks-engine would destroy too. It never asks, so a script that was written for it is only told. */
async function agree({ yes }: Flags, plan: string): Promise<void> {
  if (yes) return;
  if (process.stdin.isTTY && process.stderr.isTTY) await confirm(plan);
  else process.stderr.write(`${printable(plan)}\n`);
}

function modelIn({ apiModel }: Flags, [word]: string[]): string | undefined {
  if (apiModel && word)
    throw new SlipwayError('invalid-option', 'Name one API model, with or without --api-model.', { kind: 'usage' });
  return apiModel || word;
}

function shown(flags: Flags): checks.CheckFlags & ProgressFlags & OutputFlags {
  return { ...flags, verbose: flags.debug, output: 'text' };
}

function show<T>(flags: Flags, operation: (options: WaitOptions) => Promise<T>): Promise<T> {
  return showing(shown(flags), operation);
}

function say(...lines: string[]): void {
  process.stdout.write(`${printable(lines.join('\n'))}\n`);
}
