import { stat } from 'node:fs/promises';
import { messageOf, SlipwayError } from '../../base/errors.ts';
import { unlessMissing } from '../../base/files.ts';
import { isJsonObject, type Json } from '../../base/json.ts';
import { errorAt, type Finding, type Path } from '../findings.ts';
import { readManifests } from '../manifests.ts';
import { premisesOf } from '../providers.ts';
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
  for (const [path, file] of filesOfProvider(spec)) {
    const message = await whyUnusable(file);
    if (message) findings.push(errorAt(path, 'host-path-not-found', message));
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

/** The authorities, passwords and images that the settings of vSphere or bare metal name. */
function filesOfProvider({ provider }: ClusterSpec): [Path, string][] {
  const within = (value: Json, path: Path): [Path, string][] => {
    if (Array.isArray(value)) return value.flatMap((item, index) => within(item, [...path, index]));
    if (isJsonObject(value)) return Object.entries(value).flatMap(([key, item]) => within(item, [...path, key]));
    const isFile = ['caFile', 'passwordFile', 'url'].includes(String(path.at(-1)));
    return isFile && typeof value === 'string' && value.startsWith('/') ? [[path, value]] : [];
  };
  const name = premisesOf({ provider });
  return name && typeof provider !== 'string' ? within(provider[name] ?? {}, ['provider', name]) : [];
}

async function whyUnusable(path: string): Promise<string | undefined> {
  try {
    return (await unlessMissing(stat(path))) ? undefined : `${path} does not exist. Create it, or correct the path.`;
  } catch (error) {
    return `${path} cannot be reached (${messageOf(error)}). Check the path and its permissions.`;
  }
}
