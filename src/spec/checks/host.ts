import { stat } from 'node:fs/promises';
import { messageOf, SlipwayError } from '../../base/errors.ts';
import { unlessMissing } from '../../base/files.ts';
import { errorAt, type Finding } from '../findings.ts';
import { readManifests } from '../manifests.ts';
import type { ClusterSpec } from '../spec.ts';
import { groupsOf } from './subject.ts';

/** The checks that look at this machine's files. */
export async function checkHost(spec: ClusterSpec): Promise<Finding[]> {
  const findings: Finding[] = [];
  for (const { path, group } of groupsOf(spec)) {
    for (const [index, { hostPath }] of group.mounts.entries()) {
      const message = await whyUnusable(hostPath);
      if (message) findings.push(errorAt([...path, 'mounts', index, 'hostPath'], 'host-path-not-found', message));
    }
  }
  for (const [index, entry] of spec.manifests.entries()) {
    if (typeof entry !== 'string') continue;
    try {
      await readManifests([entry]);
    } catch (error) {
      if (!(error instanceof SlipwayError)) throw error;
      for (const { code, message, line, column } of error.problems) {
        const place = line === null ? '' : `${entry}:${line}:${column}: `;
        findings.push(errorAt(['manifests', index], line === null ? code : 'invalid-manifest', place + message));
      }
    }
  }
  return findings;
}

async function whyUnusable(path: string): Promise<string | undefined> {
  try {
    return (await unlessMissing(stat(path))) ? undefined : `${path} does not exist. Create it, or correct the path.`;
  } catch (error) {
    return `${path} cannot be reached (${messageOf(error)}). Check the path and its permissions.`;
  }
}
