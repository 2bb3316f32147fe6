// What all resources have in common. A kind adds its `admit`, which checks and completes a write, its `finish`, which
// ends one, its `show`, which adds the fields in `shown`, its `release`, which ends a delete, and its `actions`.
import { randomUUID } from 'node:crypto';
import { balancerKinds } from './balancers.ts';
import { duplicateIn, isWithin, merged, nameOf, notSimulated, objectsIn, parentOf, refuse, same } from './basics.ts';
import { checkBody, checkLocation, checkReferences, checkTags, checkTurn, checkUnused, isNetwork } from './checks.ts';
import { deploymentKinds } from './deployments.ts';
import { diskKinds } from './disks.ts';
import { identityKinds } from './identities.ts';
import { interfaceKinds } from './interfaces.ts';
import { machineKinds } from './machines.ts';
import { networkKinds } from './networks.ts';
import { scaleSetKinds } from './scale-sets.ts';

export function kindOf(type) {
  const network = [...networkKinds, ...interfaceKinds, ...balancerKinds];
  const compute = [...machineKinds, ...scaleSetKinds, ...diskKinds];
  return [...network, ...compute, ...identityKinds, ...deploymentKinds].find((kind) => same(kind.type, type));
}

export function view(state, resource, expand) {
  const holder = state.holderOf(resource.id);
  const { inner, ...shown } = structuredClone(holder);
  kindOf(holder.type)?.show?.(state, shown, { inner, expand });
  if (holder === resource) return shown;
  return [...objectsIn(shown)].find(([{ id, name }]) => name && same(id, resource.id))[0];
}

/** Names the children, and sees that none goes which is in use. */
function adoptChildren(state, kind, wanted, old) {
  for (const list of kind.children ?? []) {
    wanted.properties[list] = (wanted.properties[list] ?? []).map(({ name, zones, properties = {} }) => ({
      ...{ name, id: `${wanted.id}/${list}/${name}`, zones, properties },
    }));
    const names = wanted.properties[list].map(({ name }) => name?.toLowerCase());
    if (names.includes(undefined) || duplicateIn(names)) {
      refuse(400, 'InvalidRequestFormat', `Each of the ${list} of ${wanted.id} needs a name of its own.`);
    }
    for (const { name, id } of old?.properties[list] ?? []) {
      if (!names.includes(name.toLowerCase())) checkUnused(state, kind, id, list);
    }
  }
}

function mark(resource, provisioningState) {
  if (isNetwork(resource)) resource.etag = `W/"${randomUUID()}"`;
  const children = (kindOf(resource.type).children ?? []).flatMap((list) => resource.properties[list]);
  for (const child of children) child.etag = resource.etag;
  for (const { properties } of [resource, ...children]) properties.provisioningState = provisioningState;
}

/** `work` gets the resource as it is when the operation ends. */
function begin(state, resource, during, { lateFault }, work) {
  mark(resource, during);
  const end = (how) => {
    const now = state.get(resource.id);
    if (now && (during === 'Deleting' || now.properties.provisioningState !== 'Deleting')) mark(now, how);
  };
  return state.begin(resource.id, {
    fault: lateFault,
    fail: () => end('Failed'),
    async finish() {
      if (state.get(resource.id)) await work?.(state, state.get(resource.id));
      await state.settle();
      end('Succeeded');
    },
  });
}

export function writeResource(state, kind, id, request) {
  const { method, body = {} } = request;
  if (!['PUT', 'PATCH'].includes(method)) refuse(405, 'MethodNotAllowed', `${method} is not allowed on ${id}.`);
  checkBody(state, body);
  if (id.split('/providers/').at(-1).split('/').length > kind.type.split('/').length * 2 - 1) {
    return writeChild(state, kind, id, request);
  }
  const old = state.get(id);
  if (!old && (method === 'PATCH' || kind.madeByParent)) refuse(404, 'ResourceNotFound', `${id} was not found.`);
  checkTurn(state, old, old, request);
  if (old?.properties.provisioningState === 'Deleting')
    refuse(409, 'OperationNotAllowed', `${id} is marked for deletion.`);
  if (!(kind.names ?? /^[a-z\d]([-\w.]{0,78}\w)?$/i).test(nameOf(id))) {
    refuse(400, 'InvalidResourceName', `Resource name ${nameOf(id)} is invalid.`);
  }
  if (method === 'PATCH' && isNetwork(kind) && body.properties) {
    refuse(400, 'OnlyTagsSupportedForPatch', `A PATCH of ${id} may change only its tags.`);
  }
  // Compute keeps what even a PUT leaves out. Network takes the body for the whole.
  const keeps = old && (method === 'PATCH' || isWithin(kind.type, 'Microsoft.Compute'));
  const tags = method === 'PATCH' ? (body.tags ?? old.tags) : body.tags;
  const wanted = { properties: {}, ...(keeps ? merged(old, body) : body), tags, type: kind.type };
  Object.assign(wanted, { id: old?.id ?? id, name: old?.name ?? nameOf(id), inner: { ...old?.inner } });
  if (!kind.global) checkLocation(state, wanted.location);
  if (!kind.global) wanted.location = state.settings.location;
  checkTags(tags);
  if (old && String(old.zones ?? '') !== String(wanted.zones ?? '')) {
    refuse(400, 'ResourceAvailabilityZonesCannotBeModified', `The zones of ${id} cannot be changed.`);
  }
  adoptChildren(state, kind, wanted, old);
  // What a GET adds, a write ignores.
  for (const [object] of objectsIn(wanted.properties)) for (const field of kind.shown ?? []) delete object[field];
  if (!kind.global) checkReferences(state, wanted);
  kind.admit?.(state, wanted, old, request);
  state.set(wanted);
  const status = old ? 200 : (kind.created ?? 201);
  if (kind.atOnce) return { status, body: view(state, wanted) };
  const operation = begin(state, wanted, old || isNetwork(kind) ? 'Updating' : 'Creating', request, kind.finish);
  const answer = kind.created === 202 ? { status: 202, styles: ['azure-asyncoperation', 'location'] } : { status };
  return { styles: ['azure-asyncoperation'], body: view(state, wanted), operation, ...answer };
}

/** A write or a delete of a child is a write of its parent. */
function writeChild(state, kind, id, request) {
  const holder = state.get(parentOf(id)) ?? refuse(404, 'ResourceNotFound', `${parentOf(id)} was not found.`);
  const list = kind.writable?.find((name) => same(name, id.split('/').at(-2))) ?? notSimulated(`writes to ${id}`);
  const old = state.get(id);
  checkTurn(state, holder, old, request);
  const body = structuredClone(holder);
  body.properties[list] = body.properties[list].filter(({ name }) => !same(name, nameOf(id)));
  if (request.method !== 'DELETE') body.properties[list].push({ ...request.body, name: nameOf(id) });
  const result = writeResource(state, kind, holder.id, { ...request, method: 'PUT', headers: {}, body });
  if (request.method === 'DELETE') return { ...result, status: 202, body: undefined };
  return { ...result, status: old ? 200 : 201, body: view(state, state.get(id)) };
}

export function deleteResource(state, id, request) {
  const resource = state.get(id);
  if (!resource) return { status: 204 };
  const kind = kindOf(state.holderOf(id).type);
  if (state.holderOf(id) !== resource) return writeChild(state, kind, id, request);
  checkTurn(state, resource, resource, request);
  kind.checkDelete?.(state, resource);
  checkUnused(state, kind, id);
  const remove = (_, now = resource) => {
    for (const one of state.within(id)) if (one !== now) kindOf(one.type)?.release?.(state, one);
    for (const one of state.within(id)) state.resources.delete(one.id.toLowerCase());
    kind.release?.(state, now);
  };
  if (kind.atOnce) return remove() ?? { status: 200 };
  const operation = begin(state, resource, 'Deleting', request, remove);
  return { status: 202, operation, styles: kind.created === 202 ? ['location'] : ['azure-asyncoperation', 'location'] };
}

/** What follows a resource's id: a list of its children, a view of it, or an action. */
export function act(state, path, request, show) {
  const [id, verb] = [path.split('/').slice(0, -1).join('/'), nameOf(path).toLowerCase()];
  if (verb === 'validate') return kindOf('Microsoft.Resources/deployments').validate(state, id, request);
  const resource = state.get(id) ?? refuse(404, 'ParentResourceNotFound', `Parent resource '${nameOf(id)}' not found.`);
  const kind = kindOf(resource.type);
  if (request.method === 'POST') {
    const work = (kind.actions?.[verb] ?? notSimulated(`POST ${path}`))(state, resource, request.body);
    const operation = begin(state, resource, 'Updating', request, work);
    return { status: 202, operation, styles: ['azure-asyncoperation', 'location'] };
  }
  if (verb === 'instanceview')
    return { status: 200, body: view(state, resource, 'instanceView').properties.instanceView };
  if (kind.views?.[verb]) return { status: 200, body: kind.views[verb](state, resource, request.url.searchParams) };
  const embedded = kind.children?.find((name) => same(name, verb));
  if (embedded) return { list: show(resource).properties[embedded] };
  if (!kind.lists?.includes(verb)) notSimulated(`GET ${path}`);
  const below = state.within(id).filter((one) => one !== resource && same(nameOf(one.type), verb));
  return { list: below.map(show) };
}
