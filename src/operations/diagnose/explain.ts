import { type FailureKind, messageOf, SlipwayError } from '../../base/errors.ts';
import { findingsOf } from '../../diagnose/analyze.ts';
import { loginCauses } from '../../diagnose/rules/access.ts';
import type { RunContext } from '../steps.ts';
import type { StoredCluster } from '../stored-cluster.ts';
import { diagnose, gatherFiles, saveBundle } from './gather.ts';

/** Any other kind is no fault of the cluster's. */
const worthExplaining: FailureKind[] = ['infrastructure', 'bootstrap', 'install', 'unstable'];

/**
 * Gives the error to throw in place of one that ended a create or a wait: the same, with findings and a log bundle.
 * It never fails itself. A bundle is of no use in a folder that is about to be deleted.
 */
export async function explainFailure(
  cluster: StoredCluster,
  error: unknown,
  context: RunContext,
  { keepArchive = true } = {},
): Promise<unknown> {
  if (!(error instanceof SlipwayError) || !worthExplaining.includes(error.kind)) return error;
  const warn = (failure: unknown): undefined => {
    context.emit({ type: 'warning', code: 'not-gathered', message: `No evidence was kept: ${messageOf(failure)}` });
  };
  try {
    const depth = keepArchive ? 'full' : 'core';
    const files = await gatherFiles(cluster, { depth, failure: error, timeoutMs: 40_000 }, context);
    const logBundle = keepArchive ? await saveBundle(cluster, files).catch(warn) : undefined;
    const { findings } = diagnose(files);
    // A program that crashes may be between two crashes just now.
    return error.with({ findings: findings.length > 0 ? findings : error.findings, logBundle });
  } catch (failure) {
    warn(failure);
    return error;
  }
}

/** For a create that was refused before there was a cluster to gather from. */
export function explainRefusal(error: unknown): unknown {
  if (!(error instanceof SlipwayError)) return error;
  const findings = findingsOf([error, ...error.problems].flatMap(loginCauses));
  return findings.length > 0 ? error.with({ findings }) : error;
}
