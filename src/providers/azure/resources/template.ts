import { SlipwayError } from '../../../base/errors.ts';
import type { Json, JsonObject } from '../../../base/json.ts';
import { type ApiProfile, apiVersionOf, assumedProfile } from '../cloud/profiles.ts';
import type { Layout } from './layout.ts';
import { resourceNames } from './names.ts';
import { type Blank, filled, type Named, needsOf, type Resource, types } from './resource.ts';
import { wantedResources } from './wanted.ts';

export interface Template {
  template: JsonObject;
  /** Holds the machines' user data. */
  parameters: JsonObject;
}

const schemas = 'https://schema.management.azure.com/schemas/2019-04-01';
const limits = { resources: 800, parameters: 256, bytes: 4 * 2 ** 20 };

/** ARM takes a string in square brackets for an expression, unless it starts with two. */
const literal = (text: string): string => (text.startsWith('[') && text.endsWith(']') ? `[${text}` : text);

const quoted = (text: string): string => `'${text.replaceAll("'", "''")}'`;
const call = (name: string, ...texts: string[]): string => `${name}(${texts.map(quoted).join(', ')})`;
const idOf = ({ kind, name }: Named): string => call('resourceId', types[kind], name);

/** The same resources that slipway would make itself, for deploying to the cluster's resource group. */
export function armTemplate(layout: Layout): Template {
  const assumed = assumedProfile(layout.azure.cloud);
  const profile: ApiProfile = { ...assumed, versions: assumed.templateVersions };
  const wanted = wantedResources(layout, profile);
  const userData = new Map<string, string>();
  const read = (of: Named): string => `reference(${idOf(of)}, ${quoted(apiVersionOf(profile, types[of.kind]))})`;

  const blank = (open: Blank): Json => {
    switch (open.is) {
      case 'id': {
        const { of, part } = open;
        return `[${part ? call('resourceId', `${types[of.kind]}/${part[0]}`, of.name, part[1]) : idOf(of)}]`;
      }
      case 'foreign-id':
        return `[${call('resourceId', ...(open.subscription ? [open.subscription] : []), open.group, open.type, ...open.names)}]`;
      case 'role-id':
        return `[${call('subscriptionResourceId', 'Microsoft.Authorization/roleDefinitions', open.role)}]`;
      case 'principal':
        return `[${read(open.of)}.principalId]`;
      case 'identities':
        return { [`[${idOf(open.of)}]`]: {} };
      case 'user-data': {
        const name = userData.get(open.base64) ?? `userData${userData.size + 1}`;
        userData.set(open.base64, name);
        return `[${call('parameters', name)}]`;
      }
    }
  };

  const entryOf = (resource: Resource): JsonObject => {
    const isRole = resource.kind === 'role-assignment';
    // A new identity takes a while to be known everywhere, and a deployment does not try again.
    const needs = [...needsOf(resource), ...(isRole ? wanted.filter(({ body }) => body.identity) : [])];
    // A deployment cannot tell whether a named identity is the user's, so it must not mark it for deletion.
    const mayBeUsers = resource.kind === 'identity' && layout.azure.identity.userAssigned;
    return {
      type: types[resource.kind],
      apiVersion: apiVersionOf(profile, types[resource.kind]),
      name: literal(resource.name),
      ...(!isRole && { location: "[parameters('location')]" }),
      ...(needs.length > 0 && { dependsOn: needs.map((need) => `[${idOf(need)}]`) }),
      ...filled(mayBeUsers ? {} : resource.body, { blank, text: literal }),
    };
  };

  const resources = wanted.map(entryOf);
  const { location, private: isPrivate } = layout.azure;
  const apiName = `[${read({ kind: 'address', name: resourceNames(layout.azure).apiAddress })}.dnsSettings.fqdn]`;
  const template = {
    $schema: `${schemas}/deploymentTemplate.json#`,
    contentVersion: '1.0.0.0',
    parameters: {
      location: { type: 'string', defaultValue: '[resourceGroup().location]' },
      ...Object.fromEntries([...userData.values()].map((name) => [name, { type: 'securestring' }])),
    },
    resources,
    outputs: { ...(!isPrivate && { masterFQDN: { type: 'string', value: apiName } }) },
  };
  const parameters = {
    $schema: `${schemas}/deploymentParameters.json#`,
    contentVersion: '1.0.0.0',
    parameters: {
      ...(location && { location: { value: location } }),
      ...Object.fromEntries([...userData].map(([value, name]) => [name, { value }])),
    },
  };
  const bytes = Math.max(...[template, parameters].map((file) => Buffer.byteLength(JSON.stringify(file))));
  requireWithinLimits({ resources: resources.length, parameters: userData.size + 1, bytes });
  return { template, parameters };
}

function requireWithinLimits(counts: typeof limits): void {
  const over = (['resources', 'parameters', 'bytes'] as const).find((what) => counts[what] > limits[what]);
  if (!over) return;
  const message = `The template would have ${counts[over]} ${over}, and Azure takes ${limits[over]}.`;
  throw new SlipwayError('template-too-large', message, {
    kind: 'config',
    hint: 'Use scale sets for large pools, or let slipway make the cluster itself.',
  });
}
