import { isWithin, nameOf, notSimulated, refuse, same } from './basics.ts';
import { checkLocation, checkTags } from './checks.ts';
import { view } from './resources.ts';

export function requireGroup(state, id, method) {
  const group = state.get(id);
  if (!group) refuse(404, 'ResourceGroupNotFound', `Resource group '${nameOf(id)}' could not be found.`);
  if (group.properties.provisioningState === 'Deleting' && ['PUT', 'PATCH', 'POST'].includes(method)) {
    refuse(409, 'ResourceGroupBeingDeleted', `The resource group '${group.name}' is in deprovisioning state.`);
  }
  return group;
}

export function putGroup(state, path, { method, body }) {
  const old = (method === 'PATCH' || state.get(path)) && requireGroup(state, path, method);
  const name = old?.name ?? nameOf(path);
  if (!/^[-\p{L}\d_.()]{1,90}(?<!\.)$/u.test(name))
    refuse(400, 'InvalidResourceGroup', `'${name}' is not a valid name.`);
  const { location, tags } = { ...(method === 'PATCH' && old), ...body };
  checkLocation(state, location);
  checkTags(tags);
  const group = state.set({
    ...{ id: `${state.subscription}/resourceGroups/${name}`, name, type: 'Microsoft.Resources/resourceGroups' },
    ...{ location: state.settings.location, tags, properties: { provisioningState: 'Succeeded' } },
  });
  return { status: old ? 200 : 201, body: view(state, group) };
}

export function deleteGroup(state, group, { lateFault }) {
  group.properties.provisioningState = 'Deleting';
  const operation = state.begin(group.id, {
    fault: lateFault,
    fail: () => Object.assign(group.properties, { provisioningState: 'Succeeded' }),
    async finish() {
      const [user] = state.usersOf(group.id);
      if (user) refuse(409, 'ResourceGroupDeletionBlocked', `Something in '${group.name}' is in use by ${user.id}.`);
      for (const { id } of state.within(group.id)) state.resources.delete(id.toLowerCase());
      await state.settle();
    },
  });
  return { status: 202, operation, styles: ['location'] };
}

/** Groups, or the outlines of resources. As in ARM, those that were chosen by a tag come without their tags. */
export function listResources(state, groupId, what, filter) {
  const [, tag, value] = /^tagName eq '([^']*)'(?: and tagValue eq '([^']*)')?$/.exec(filter) ?? [];
  const [, wantedType] = /^resourceType eq '([^']*)'$/.exec(filter) ?? [];
  if (filter && !tag && !wantedType) notSimulated(`the filter ${filter}`);
  const hasTag = ({ tags = {} }) =>
    !tag || Object.keys(tags).some((key) => same(key, tag) && (value ?? tags[key]) === tags[key]);
  if (same(what, 'resourceGroups'))
    return state
      .all('resourceGroups')
      .filter(hasTag)
      .map((one) => view(state, one));
  return state
    .within(groupId ?? state.subscription)
    .filter((one) => one.location && one.id.split('/').length === 9 && hasTag(one))
    .filter(({ type }) => !wantedType || isWithin(type, wantedType))
    .map(({ id, name, type, location, tags, sku, zones, managedBy }) =>
      structuredClone({ id, name, type, location, sku, zones, managedBy, ...(!tag && { tags }) }),
    );
}
