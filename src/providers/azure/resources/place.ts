import { SlipwayError } from '../../../base/errors.ts';
import type { Task } from '../../../base/events.ts';
import type { Json, JsonObject } from '../../../base/json.ts';
import { objectAt } from '../../../base/json.ts';
import type { ArmClient } from '../arm/client.ts';
import { groupId, resourceId, same } from '../arm/ids.ts';
import { textAt } from '../arm/shapes.ts';
import type { Cloud } from '../cloud/connect.ts';
import type { Owner } from './layout.ts';
import { ownerTag, type ResourceNames, resourceNames } from './names.ts';
import { type Blank, filled, type Kind, type Named, type Resource, types } from './resource.ts';

export function tagOf(resource: Json | undefined, name: string): string | undefined {
  const tags = objectAt(resource, 'tags');
  return textAt(tags, Object.keys(tags).find((key) => same(key, name)) ?? name);
}

export const nameOf = (resource: Json | undefined): string => textAt(resource, 'name') ?? '';
export const idIn = (resource: Json | undefined): string => textAt(resource, 'id') ?? '';

/** One cluster's resource group in one cloud. */
export class Place {
  readonly arm: ArmClient;
  readonly names: ResourceNames;
  readonly subscription: string;
  readonly group: string;

  constructor(
    readonly cloud: Pick<Cloud, 'arm' | 'profile' | 'subscriptionId'>,
    readonly cluster: Owner,
  ) {
    this.arm = cloud.arm;
    this.names = resourceNames(cluster.azure);
    this.subscription = `/subscriptions/${cloud.subscriptionId}`;
    this.group = groupId(cloud.subscriptionId, cluster.azure.resourceGroup);
  }

  id(kind: Kind, name: string): string {
    return resourceId(this.group, types[kind], name);
  }

  owns(resource: Json | undefined): boolean {
    return tagOf(resource, ownerTag) === this.cluster.owner;
  }

  /** Whoever's they are. */
  all(kind: Kind, task: Task): Promise<JsonObject[]> {
    return this.arm.list(resourceId(this.group, types[kind]), task);
  }

  async owned(kind: Kind, task: Task): Promise<JsonObject[]> {
    return (await this.all(kind, task)).filter((resource) => this.owns(resource));
  }

  /** The config's, or else that of the resource group as it was read. */
  locationBy(group: JsonObject | undefined): string {
    const location = this.cluster.azure.location ?? textAt(group, 'location');
    if (location) return location;
    const message = `No location is given, and there is no resource group ${this.cluster.azure.resourceGroup} to take one from.`;
    throw new SlipwayError('no-location', message, { kind: 'config', hint: 'Give provider.azure.location.' });
  }

  foreignId({ subscription, group, type, names }: Blank & { is: 'foreign-id' }): string {
    return resourceId(groupId(subscription ?? this.cloud.subscriptionId, group), type, ...names);
  }

  /** As a request has it, but for the location. `read` gives a resource that it needs. */
  bodyOf({ body }: Resource, read: (named: Named) => JsonObject | undefined): JsonObject {
    const blank = (open: Blank): Json => {
      switch (open.is) {
        case 'id':
          return [this.id(open.of.kind, open.of.name), ...(open.part ?? [])].join('/');
        case 'foreign-id':
          return this.foreignId(open);
        case 'role-id':
          return resourceId(this.subscription, 'Microsoft.Authorization/roleDefinitions', open.role);
        case 'principal':
          return textAt(read(open.of), 'properties', 'principalId') ?? '';
        case 'identities':
          return { [this.id(open.of.kind, open.of.name)]: {} };
        case 'user-data':
          return open.base64;
      }
    };
    return filled(body, { blank, text: (text) => text });
  }

  /** Tells whether one that exists is ours to change, or only to use. Fails if it is neither. */
  mayChange({ kind, name }: Named, existing: JsonObject): boolean {
    if (kind === 'role-assignment' || this.owns(existing)) return true;
    if (kind === 'identity' && this.cluster.azure.identity.userAssigned) return false;
    const whose = tagOf(existing, ownerTag) ? "another slipway cluster's" : 'not made by slipway';
    const message = `The ${kind.replace('-', ' ')} ${name} in resource group ${this.cluster.azure.resourceGroup} exists, and is ${whose}.`;
    throw new SlipwayError('not-ours', message, {
      kind: 'infrastructure',
      hint: 'Use another resource group, or another name and DNS prefix for this cluster.',
    });
  }
}
