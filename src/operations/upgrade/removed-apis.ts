import { messageOf } from '../../base/errors.ts';
import type { Task } from '../../base/events.ts';
import { isJsonObject, type Json, listAt, parseIfJson, valueAt } from '../../base/json.ts';
import { someOf } from '../../base/words.ts';
import { type KubeClient, unlessStatus } from '../../kube/client.ts';
import { fullNameOf, nameOf, textAt } from '../../kube/objects.ts';
import { type DeprecatedUse, deprecatedUsesIn, type Removal, removals } from '../../kube/removals.ts';
import { list, waitOnApi } from '../../kube/waits.ts';
import { runInline } from '../../providers/inline.ts';
import { compareVersions, minorOf } from '../../spec/versions.ts';
import type { Change } from '../change/change.ts';
import { membersOf } from '../change/members.ts';
import { manifestsOnDisk } from '../manifests-on-disk.ts';

export interface RemovedApiUse {
  /** An `error` will break; a `warning` may be harmless, such as a read by a tool that walks every API. */
  severity: 'error' | 'warning';
  /** What showed it: an API server's metrics, the record of who wrote an object, or one of the cluster's manifests. */
  source: 'requests' | 'object' | 'manifest';
  apiVersion: string;
  removedIn: string;
  message: string;
}

/** What still uses an API that the cluster serves now and that `targetVersion` does not. Errors come first. */
export async function removedApisInUse(change: Change, targetVersion: string, task: Task): Promise<RemovedApiUse[]> {
  const isGone = ({ removedIn }: { removedIn: string }): boolean =>
    compareVersions(removedIn, minorOf(targetVersion)) <= 0;
  // First, so that the lists below are not taken for somebody's use.
  const requested = requestFindings((await requestsSeen(change, task)).filter(isGone));
  const groups = await waitOnApi(task, () => change.client.json('GET', '/apis', { signal: task.signal }));
  const served = listAt(groups, 'groups')
    .flatMap((group) => listAt(group, 'versions'))
    .map((version) => textAt(version, 'groupVersion'));
  const due = removals.filter((removal) => isGone(removal) && served.includes(removal.apiVersion));
  const manifests =
    due.length > 0 ? await manifestsOnDisk(change.cluster, (event) => task.debug(JSON.stringify(event))) : [];
  const others = due.map(async (removal) => [
    ...manifestFindings(removal, manifests),
    ...objectFindings(removal, await waitOnApi(task, () => objectsOf(change.client, removal, served, task.signal))),
  ]);
  return [...requested, ...(await Promise.all(others)).flat()].sort((a, b) => a.severity.localeCompare(b.severity));
}

/** Each server counts only the requests that it got. */
async function requestsSeen(change: Change, task: Task): Promise<DeprecatedUse[]> {
  const controlPlanes = await membersOf(change, task, ({ role }) => role === 'control-plane');
  const uses = controlPlanes.map(async ({ machine }) => {
    const call = { script: 'deprecated-apis.sh', purpose: `read the API server's metrics on ${machine.name}` };
    try {
      return deprecatedUsesIn(await runInline(machine, call, task));
    } catch (error) {
      task.signal.throwIfAborted();
      const message = `Requests for removed APIs may have been missed. ${messageOf(error)}`;
      task.emit({ type: 'warning', code: 'metrics-unread', message });
      return [];
    }
  });
  return (await Promise.all(uses)).flat();
}

function requestFindings(uses: readonly DeprecatedUse[]): RemovedApiUse[] {
  const writesLast = uses.toSorted((a, b) => Number(a.isWritten) - Number(b.isWritten));
  const distinct = new Map(writesLast.map((use) => [`${use.apiVersion} ${use.resource}`, use]));
  return [...distinct.values()].map(({ apiVersion, resource, removedIn, isWritten }) => ({
    severity: isWritten ? 'error' : 'warning',
    source: 'requests',
    apiVersion,
    removedIn,
    message: `Since an API server last started, a client has ${isWritten ? 'written' : 'read'} ${resource} through ${apiVersion}, which ${removedIn} removes.${isWritten ? '' : ' That may be only a tool that lists everything.'}`,
  }));
}

function manifestFindings(
  { apiVersion, kinds, removedIn, successor }: Removal,
  objects: readonly Json[],
): RemovedApiUse[] {
  return objects
    .filter((object) => textAt(object, 'apiVersion') === apiVersion && kinds.includes(textAt(object, 'kind')))
    .map((object) => ({
      severity: 'error',
      source: 'manifest',
      apiVersion,
      removedIn,
      message: `The cluster's manifests give ${textAt(object, 'kind')} ${nameOf(object)} as ${apiVersion}, which ${removedIn} removes. Move it to ${successor}.`,
    }));
}

/** An object outlives the version that it was written in, and its writer may be long gone, so these only warn. */
function objectFindings({ apiVersion, removedIn, successor }: Removal, objects: readonly Listed[]): RemovedApiUse[] {
  return objects.flatMap(({ kind, object }) => {
    const managers = listAt(object, 'metadata', 'managedFields')
      .filter((entry) => textAt(entry, 'apiVersion') === apiVersion && !textAt(entry, 'subresource'))
      .map((entry) => textAt(entry, 'manager'));
    const applied = parseIfJson(
      textAt(object, 'metadata', 'annotations', 'kubectl.kubernetes.io/last-applied-configuration'),
    );
    if (managers.length === 0 && isJsonObject(applied) && applied.apiVersion === apiVersion) managers.push('kubectl');
    const writers = [...new Set(managers)].filter(
      (manager) => !/^(kube-apiserver|kube-controller-manager|kube-scheduler|api-priority-and-fairness-)/.test(manager),
    );
    if (writers.length === 0) return [];
    const name = valueAt(object, 'metadata', 'namespace') ? fullNameOf(object) : nameOf(object);
    const message = `${kind} ${name} was written by ${someOf(writers)} through ${apiVersion}, which ${removedIn} removes. Its source must move to ${successor}.`;
    return [{ severity: 'warning', source: 'object', apiVersion, removedIn, message }];
  });
}

interface Listed {
  kind: string;
  object: Json;
}

/** Through another version where one has the kind, or the next look at the metrics would find this request. */
async function objectsOf(
  client: KubeClient,
  { apiVersion, kinds }: Removal,
  served: string[],
  signal: AbortSignal,
): Promise<Listed[]> {
  const siblings = served.filter((other) => other !== apiVersion && other.split('/')[0] === apiVersion.split('/')[0]);
  const paths = new Map<string, string>();
  for (const version of [...siblings, apiVersion]) {
    const discovered = await unlessStatus([404], client.json('GET', `/apis/${version}`, { signal }));
    for (const resource of listAt(discovered, 'resources')) {
      const [kind, name] = [textAt(resource, 'kind'), textAt(resource, 'name')];
      if (kinds.includes(kind) && !name.includes('/') && !paths.has(kind)) paths.set(kind, `/apis/${version}/${name}`);
    }
  }
  const lists = [...paths].map(async ([kind, path]) =>
    (await list(client, path, signal)).map((object) => ({ kind, object })),
  );
  return (await Promise.all(lists)).flat();
}
