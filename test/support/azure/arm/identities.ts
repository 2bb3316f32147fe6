// Managed identities and role assignments. They are records: no token is ever issued to one.
import { randomUUID } from 'node:crypto';
import { nameOf, refuse, same } from './basics.ts';

const guid = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;

export function admitIdentity(state, { identity }, old) {
  if (!identity || identity.type === 'None') return;
  if (state.settings.isHub) refuse(400, 'InvalidResourceIdentity', 'This cloud has no managed identities.');
  if (identity.type.includes('SystemAssigned')) {
    Object.assign(identity, {
      principalId: old?.identity?.principalId ?? randomUUID(),
      tenantId: state.settings.tenantId,
    });
  }
  for (const id of Object.keys(identity.userAssignedIdentities ?? {})) {
    const found = state.get(id) ?? refuse(400, 'FailedIdentityOperation', `The identity '${id}' was not found.`);
    const { principalId, clientId } = found.properties;
    identity.userAssignedIdentities[id] = { principalId, clientId };
  }
}

function admitAssignment(state, { id, properties }, old) {
  const { principalId, roleDefinitionId = '' } = properties;
  properties.scope = id.replace(/\/providers\/Microsoft.Authorization\/.*/i, '');
  if (!same(properties.scope, state.subscription) && !state.get(properties.scope)) {
    refuse(404, 'ResourceNotFound', `The scope ${properties.scope} was not found.`);
  }
  if (!guid.test(nameOf(roleDefinitionId)))
    refuse(400, 'RoleDefinitionDoesNotExist', `No role has the id '${roleDefinitionId}'.`);
  const principals = [
    state.settings.principalId,
    ...state.all('userAssignedIdentities').map((one) => one.properties.principalId),
    ...state.within(state.subscription).map(({ identity }) => identity?.principalId),
  ];
  if (!principals.some((one) => same(one, principalId))) {
    refuse(400, 'PrincipalNotFound', `Principal ${principalId} does not exist in the directory.`);
  }
  const grantOf = (one) => [one.scope, one.principalId, nameOf(one.roleDefinitionId)].join();
  const twin = state.all('roleAssignments').find((one) => same(grantOf(one.properties), grantOf(properties)));
  if (old && twin !== old)
    refuse(400, 'RoleAssignmentUpdateNotPermitted', 'The principal and scope cannot be updated.');
  if (twin && !old) refuse(409, 'RoleAssignmentExists', 'The role assignment already exists.');
}

export const identityKinds = [
  {
    type: 'Microsoft.ManagedIdentity/userAssignedIdentities',
    atOnce: true,
    admit({ settings: { tenantId } }, wanted, old) {
      wanted.properties = old?.properties ?? { tenantId, principalId: randomUUID(), clientId: randomUUID() };
    },
  },
  {
    type: 'Microsoft.Authorization/roleAssignments',
    ...{ atOnce: true, global: true, names: guid, missing: 'RoleAssignmentNotFound' },
    admit: admitAssignment,
  },
];
