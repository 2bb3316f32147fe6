import { posix } from 'node:path';
import { SlipwayError } from '../base/errors.ts';
import type { Task } from '../base/events.ts';
import { type Json, type JsonObject, listAt, valueAt } from '../base/json.ts';
import { rememberSecretsIn } from '../base/redactor.ts';
import { Pending, waitFor } from '../base/wait.ts';
import { ApiError, type KubeClient, mergePatch, unlessStatus } from './client.ts';
import { nameOf, textAt } from './objects.ts';

/** Others may lie in these, or be of their kinds. */
const foundations = ['Namespace', 'CustomResourceDefinition'];

const queryAs = (manager: string): string => `fieldManager=${manager}&fieldValidation=Strict`;

/** Owns the fields of what `createIfMissing` has made, until they are applied. */
const creator = 'slipway-create';

/** How long a request that was cut short may still be at work in the server. */
const strayRequestMs = 5000;

/** Server-side apply. It waits out what is passing: a busy API, a namespace or kind that does not exist yet. */
export class Applier {
  private readonly resources = new Map<string, Promise<Json[]>>();

  constructor(private readonly client: KubeClient) {}

  /** Foundations first, then the rest in order. Gives the objects as the server has them. */
  async applyAll(objects: readonly JsonObject[], task: Task): Promise<Json[]> {
    const rank = (object: JsonObject): number => (foundations.includes(textAt(object, 'kind')) ? 0 : 1);
    const applied: Json[] = [];
    for (const object of objects.toSorted((a, b) => rank(a) - rank(b))) {
      if (object.kind === 'Secret') rememberSecretsIn(object);
      const began = performance.now();
      applied.push(await waitFor(task, () => this.tryApply(object, began, task.signal)));
    }
    return applied;
  }

  /** The object of that kind and name as the server has it. */
  async find(object: JsonObject, signal: AbortSignal): Promise<Json | undefined> {
    const path = await this.pathOf(object, signal);
    return path === undefined ? undefined : unlessStatus([404], this.client.json('GET', path, { signal }));
  }

  private async tryApply(object: JsonObject, began: number, signal: AbortSignal): Promise<Json | Pending> {
    const label = `${textAt(object, 'kind')} ${nameOf(object)}`;
    try {
      const path = await this.pathOf(object, signal);
      if (!path) return new Pending(`the API to know ${textAt(object, 'apiVersion')} ${label}`);
      if (claimsAddressOrPort(object)) await this.createIfMissing(path, object, signal);
      const options = { body: object, contentType: 'application/apply-patch+yaml', signal };
      const applied = await this.client.json('PATCH', `${path}?${queryAs('slipway')}&force=true`, options);
      return await this.forgetCreator(path, applied, signal);
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      // A field that the schema lacks is the manifest's fault, though the server calls it its own.
      const malformed = error.reason.startsWith('failed to create typed patch object');
      const missing =
        error.status === 404 || (error.status === 403 && /not found|status unknown|not yet ready/.test(error.reason));
      // A starting API server refuses every address until it has read its own range, in which this one always lies.
      const early = label === 'Service kube-dns' && error.reason.includes('does not match the current range');
      const contended = /is already allocated/.test(error.reason) && performance.now() - began < strayRequestMs;
      const passes = error.transient || missing || early || contended;
      if (!malformed && (passes || (await this.freeLeakedAddress(object, error, signal))))
        return new Pending(`the API to take ${label} (${error.reason})`);
      // The server's words may quote a value.
      const reason =
        object.kind === 'Secret'
          ? `status ${error.status}; check that every value is text, and base64 under data`
          : error.reason;
      throw new SlipwayError('manifest-refused', `The API refused ${label}: ${reason}`);
    }
  }

  /** An apply that is cut short as it creates a Service leaves its claims taken, in Kubernetes 1.33 for good. A create gives them back. */
  private async createIfMissing(path: string, body: JsonObject, signal: AbortSignal): Promise<void> {
    if (await unlessStatus([404], this.client.text('GET', path, { signal }))) return;
    await unlessStatus([409], this.client.text('POST', `${posix.dirname(path)}?${queryAs(creator)}`, { body, signal }));
  }

  /** A field that has another owner stays when a later apply leaves it out. */
  private async forgetCreator(path: string, live: Json, signal: AbortSignal): Promise<Json | Pending> {
    const owners = listAt(live, 'metadata', 'managedFields');
    const managedFields = owners.filter((owner) => textAt(owner, 'manager') !== creator);
    if (managedFields.length === owners.length) return live;
    const body = { metadata: { managedFields, resourceVersion: textAt(live, 'metadata', 'resourceVersion') } };
    const patched = this.client.json('PATCH', path, { body, contentType: mergePatch, signal });
    return (await unlessStatus([409], patched)) ?? new Pending(`${nameOf(live)} to settle`);
  }

  /** An API server that dies as it creates a Service leaves the address taken, in that Service's name, for minutes. */
  private async freeLeakedAddress(service: JsonObject, { reason }: ApiError, signal: AbortSignal): Promise<boolean> {
    const address = /failed to allocate IP ([\da-f.:]+): provided IP is already allocated/.exec(reason)?.[1];
    if (!address) return false;
    const path = `/apis/networking.k8s.io/v1/ipaddresses/${address}`;
    const holder = valueAt(await unlessStatus([404], this.client.json('GET', path, { signal })), 'spec', 'parentRef');
    const namespace = textAt(service, 'metadata', 'namespace') || 'default';
    if (textAt(holder, 'name') !== nameOf(service) || textAt(holder, 'namespace') !== namespace) return false;
    await unlessStatus([404], this.client.json('DELETE', path, { signal }));
    return true;
  }

  private async pathOf(object: JsonObject, signal: AbortSignal): Promise<string | undefined> {
    const version = textAt(object, 'apiVersion').split('/').map(encodeURIComponent).join('/');
    const group = version.includes('/') ? `/apis/${version}` : `/api/${version}`;
    const known =
      this.resources.get(group) ??
      unlessStatus([404], this.client.json('GET', group, { signal })).then((list) => listAt(list, 'resources'));
    this.resources.set(group, known);
    let resource: Json | undefined;
    try {
      resource = (await known).find(
        (entry) => textAt(entry, 'kind') === object.kind && !textAt(entry, 'name').includes('/'),
      );
    } finally {
      if (!resource) this.resources.delete(group);
    }
    // Only a group with a dot in its name can gain kinds later.
    if (!resource && !version.includes('.') && (await known).length > 0) {
      throw new SlipwayError(
        'manifest-refused',
        `${version} has no kind ${textAt(object, 'kind')}, for ${nameOf(object)}.`,
      );
    }
    if (!resource) return undefined;
    const namespace = encodeURIComponent(textAt(object, 'metadata', 'namespace') || 'default');
    const scope = valueAt(resource, 'namespaced') ? `/namespaces/${namespace}` : '';
    return `${group}${scope}/${textAt(resource, 'name')}/${encodeURIComponent(nameOf(object))}`;
  }
}

function claimsAddressOrPort(object: JsonObject): boolean {
  if (object.apiVersion !== 'v1' || object.kind !== 'Service') return false;
  const hasNodePort = listAt(object, 'spec', 'ports').some((port) => valueAt(port, 'nodePort'));
  return hasNodePort || !['', 'None'].includes(textAt(object, 'spec', 'clusterIP'));
}
