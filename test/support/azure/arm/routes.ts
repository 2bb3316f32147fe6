// ARM's front door: paths, API versions, pages and long operations.
import { hasSchemaFor, schemaProblems } from '../schemas.ts';
import { isWithin, notSimulated, refuse, same } from './basics.ts';
import { catalogue } from './catalogue.ts';
import { deleteGroup, listResources, putGroup, requireGroup } from './groups.ts';
import { act, deleteResource, kindOf, view, writeResource } from './resources.ts';

/** Gives `{ status, headers, body }`, and the `operation` if one has begun. */
export function route(state, request) {
  const { url, method } = request;
  const path = decodeURIComponent(url.pathname).replace(/\/+/g, '/').replace(/\/$/, '');
  const target = parsePath(path);
  const apiVersion = checkVersion(state, target, request);
  const [, , subscription] = path.split('/');
  if (subscription && !same(subscription, state.settings.subscriptionId)) {
    refuse(404, 'SubscriptionNotFound', `The subscription '${subscription}' could not be found.`);
  }
  if (request.checkSchema && ['PUT', 'PATCH'].includes(method)) {
    const resource = { name: target.names.join('/'), properties: {}, ...request.body, type: target.type, apiVersion };
    const problems = hasSchemaFor(resource) ? schemaProblems(resource, { partial: method === 'PATCH' }) : [];
    if (problems.length > 0) refuse(400, 'InvalidRequestContent', `Against the schema: ${problems.join('; ')}`);
  }
  const result = dispatch(state, { ...request, apiVersion }, target);
  if (result.list) return page(state, url, result.list);
  const { operation, styles = [] } = result;
  const namespace = target.namespace === 'Microsoft.Network' ? target.namespace : 'Microsoft.Compute';
  const monitor = `${url.origin}${state.subscription}/providers/${namespace}/locations/${state.settings.location}`;
  const link = (style) => `${monitor}/operations/${operation.id}?style=${style}&api-version=${apiVersion}`;
  const headers = Object.fromEntries(styles.map((style) => [style, link(style)]));
  return { ...result, headers: { ...headers, ...(operation && { 'retry-after': state.settings.retryAfter }) } };
}

function parsePath(path) {
  const [, scope, namespace, rest] = /^(.*)\/providers\/([^/]+)\/(.+)$/i.exec(path) ?? [];
  const parts = (rest ?? path.slice(1)).split('/');
  const [types, names] = [0, 1].map((side) => parts.filter((_, index) => index % 2 === side));
  const type = rest ? `${namespace}/${types.join('/')}` : `Microsoft.Resources/${types.at(-1)}`;
  return { path, scope, namespace, types, names, type, isCollection: types.length > names.length };
}

function checkVersion({ settings }, { type, namespace, types }, { url, anyVersion }) {
  const asked = url.searchParams.get('api-version');
  if (!asked && !anyVersion) refuse(400, 'MissingApiVersionParameter', 'The api-version query parameter is required.');
  // An operation's link has the version of the request that began it.
  if (same(types[1], 'operations')) return asked;
  const served = Object.keys(settings.versions);
  const sought = type.replace(/virtualMachines\/networkInterfaces.*/i, 'networkInterfaces');
  const known = served
    .filter(
      (one) => isWithin(sought, one) || (same(type, 'Microsoft.Resources/locations') && /subscriptions$/.test(one)),
    )
    .sort((a, b) => b.length - a.length)[0];
  if (!known && namespace && !served.some((one) => isWithin(one, namespace))) {
    refuse(404, 'InvalidResourceNamespace', `The resource namespace '${namespace}' is invalid.`);
  }
  if (!known) refuse(404, 'InvalidResourceType', `The resource type '${type}' could not be found.`);
  const versions = settings.versions[known];
  if (!asked || versions.includes(asked)) return asked ?? versions[0];
  const supported = `The supported api-versions are '${versions.join(', ')}'.`;
  if (!namespace) refuse(400, 'InvalidApiVersionParameter', `The api-version '${asked}' is invalid. ${supported}`);
  const where = `location '${settings.location}' and API version '${asked}' for type '${types.join('/')}'`;
  refuse(400, 'NoRegisteredProviderFound', `No registered resource provider found for ${where}. ${supported}`);
}

function dispatch(state, request, target) {
  const { method, url } = request;
  const { path, scope, namespace, types, names, type, isCollection } = target;
  if (same(types[0], 'locations') && same(types[1], 'operations')) return poll(state, names[1], url);
  const listed = method === 'GET' && catalogue(state, target);
  if (listed) return listed;
  const groupId = /^\/subscriptions\/[^/]+\/resourceGroups\/[^/]+/i.exec(path)?.[0];
  if (same(path, groupId) && ['PUT', 'PATCH'].includes(method)) return putGroup(state, path, request);
  const group = groupId && requireGroup(state, groupId, method);
  if (same(path, groupId)) {
    if (method === 'DELETE') return deleteGroup(state, group, request);
    return method === 'HEAD' ? { status: 204 } : { status: 200, body: view(state, group) };
  }
  if (!namespace) return { list: listResources(state, groupId, types.at(-1), url.searchParams.get('$filter')) };

  const kind = kindOf(`${namespace}/${types[0]}`) ?? notSimulated(type);
  const show = (resource) => view(state, resource, url.searchParams.get('$expand'));
  if (isCollection && types.length === 1) {
    const inScope = ({ id, properties }) => isWithin(id, scope) || isWithin(scope, properties.scope);
    return { list: state.all(types[0]).filter(inScope).map(show) };
  }
  if (isCollection) return act(state, path, request, show);
  // ARM keeps the case in which the group was first written.
  const id = group ? group.id + path.slice(groupId.length) : path;
  if (method === 'DELETE') return deleteResource(state, id, request);
  if (method !== 'GET') return writeResource(state, kindOf(type) ?? kind, id, request);
  const found = state.get(id);
  if (found) return { status: 200, body: show(found) };
  const what = `The Resource '${namespace}/${types[0]}/${names.join('/')}' under resource group '${group?.name}'`;
  refuse(404, types.length > 1 ? 'NotFound' : (kind.missing ?? 'ResourceNotFound'), `${what} was not found.`);
}

function poll(state, id, url) {
  const operation = state.operations.get(id) ?? refuse(404, 'NotFound', `Operation ${id} was not found.`);
  const { status, error, startTime } = operation;
  if (++operation.polls >= state.settings.lateBy.polls) operation.hurry();
  const waiting = status === 'InProgress' && { operation };
  if (url.searchParams.get('style') !== 'location') {
    return { status: 200, body: { name: id, status, startTime, error }, ...waiting };
  }
  if (waiting) return { status: 202, operation, styles: ['location'] };
  return error ? { status: 409, body: { error } } : { status: 200 };
}

/** A token is the last key given, so what goes between two pages hides nothing else. */
function page({ settings }, url, list) {
  const keyOf = (item) => item.id ?? item.name.value ?? item.name;
  const after = Buffer.from(url.searchParams.get('$skiptoken') ?? '', 'base64').toString();
  const left = list.filter((item) => keyOf(item) > after).sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));
  const value = left.slice(0, Math.max(settings.pageSize, Math.ceil(list.length / 5)));
  if (value.length === left.length) return { status: 200, body: { value } };
  const next = new URL(url);
  next.searchParams.set('$skiptoken', Buffer.from(keyOf(value.at(-1))).toString('base64'));
  return { status: 200, body: { value, nextLink: next.href } };
}
