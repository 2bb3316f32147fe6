// What ARM asks of a write or a delete of any resource.
import { isWithin, objectsIn, refuse, same } from './basics.ts';
import { referencesOf } from './state.ts';

export const isNetwork = ({ type }) => isWithin(type, 'Microsoft.Network');
const unknownToHub = ['toBeDetached', 'deleteOption', 'detachOption'];

export function checkLocation({ settings }, location) {
  if (!location) refuse(400, 'LocationRequired', 'The location property is required for this definition.');
  if (same(location.replaceAll(' ', ''), settings.location)) return;
  const message = `The provided location '${location}' is not available. List of available regions is '${settings.location}'.`;
  refuse(400, 'LocationNotAvailableForResourceType', message);
}

export function checkTags(tags = {}) {
  if (Object.keys(tags).length > 50) refuse(400, 'InvalidTag', 'A resource may have at most 50 tags.');
  for (const [name, value] of Object.entries(tags)) {
    if (/[<>%&\\?/]/.test(name))
      refuse(400, 'InvalidTagNameCharacters', `The tag name '${name}' has reserved characters.`);
    if (name.length > 512 || value.length > 256) refuse(400, 'InvalidTagValueLength', `The tag '${name}' is too long.`);
  }
}

export function checkBody({ settings }, body) {
  for (const [object, path] of objectsIn(body)) {
    const member = settings.isHub && unknownToHub.find((name) => name in object);
    const type = path.includes('dataDisks') ? 'DataDisk' : 'Object';
    const message = `Could not find member '${member}' on object of type '${type}'. Path '${path}.${member}'.`;
    if (member) refuse(400, 'BadRequest', message, { target: `${path}.${member}` });
    const zone = Array.isArray(object.zones) && object.zones.find((one) => !settings.zones.includes(one));
    if (zone)
      refuse(400, 'LocationNotSupportAvailabilityZones', `'${settings.location}' has no availability zone ${zone}.`);
  }
}

export function checkTurn(state, holder, current, { headers }) {
  const [match, noneMatch] = [headers['if-match'], headers['if-none-match']];
  if ((match && (!current || (match !== '*' && match !== holder.etag))) || (noneMatch === '*' && current)) {
    refuse(412, 'PreconditionFailed', 'Precondition failed.');
  }
  if (holder && isNetwork(holder) && state.isBusy(holder.id))
    retryLater(state, holder, 'RetryableErrorDueToAnotherOperation');
}

function retryLater({ settings }, { id }, code) {
  const details = [{ code, message: `Another operation is updating resource ${id}.` }];
  refuse(429, 'RetryableError', 'A retryable error occurred.', {
    details,
    headers: { 'retry-after': settings.retryAfter },
  });
}

export function checkReferences(state, wanted) {
  const own = [...objectsIn(wanted.properties)].filter(([{ name, id }]) => name && id).map(([{ id }]) => id);
  for (const id of referencesOf(wanted)) {
    // An instance's NIC lies below it, but is no part of its body.
    const isOwn = isWithin(id, wanted.id) && isNetwork(wanted);
    const missing = `Resource ${id} referenced by resource ${wanted.id} was not found.`;
    if (isOwn ? !own.some((one) => same(one, id)) : !state.get(id)) {
      refuse(...(isNetwork(wanted) ? [400, 'InvalidResourceReference'] : [404, 'NotFound']), missing);
    }
    const holder = state.holderOf(id);
    if (isOwn || holder.properties.provisioningState === 'Succeeded' || !isNetwork(holder)) continue;
    if (state.isBusy(holder.id)) retryLater(state, holder, 'ReferencedResourceNotProvisioned');
    refuse(400, 'ReferencedResourceNotProvisioned', `Resource ${id} used by resource ${wanted.id} is in Failed state.`);
  }
}

export function checkUnused(state, kind, id, list = 'self') {
  // A resource names its own children, and is checked for that as it is written.
  const user = state.usersOf(id).find((one) => !isWithin(id, one.id));
  const [status, code] = kind.inUse?.[list] ?? [400, 'InUseResourceCannotBeDeleted'];
  if (user) refuse(status, code, `${id} is in use by ${user.id} and cannot be deleted.`);
}
