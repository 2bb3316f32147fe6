import * as z from 'zod';
import { SlipwayError } from '../../../base/errors.ts';
import type { Task } from '../../../base/events.ts';
import type { AzureSettings } from '../../../spec/azure.ts';
import type { ArmClient } from '../arm/client.ts';
import { shaped } from '../arm/shapes.ts';
import { type ApiProfile, adjusted, apiVersionOf, profiles } from './profiles.ts';

/** Those without which there is no cluster. */
const neededTypes = {
  'Microsoft.Compute': ['virtualMachines', 'disks'],
  'Microsoft.Network': ['virtualNetworks', 'loadBalancers', 'networkInterfaces'],
};

const provider = z.object({
  registrationState: z.string().optional(),
  resourceTypes: z.array(z.object({ resourceType: z.string(), apiVersions: z.array(z.string()) })),
});

/** The API versions of each type. */
export type Reported = ReadonlyMap<string, readonly string[]>;

export async function reportedVersions(arm: ArmClient, subscriptionId: string, task: Task): Promise<Reported> {
  const lists = Object.entries(neededTypes).map(async ([namespace, types]) => {
    const found = await arm.require(`/subscriptions/${subscriptionId}/providers/${namespace}`, task);
    const { registrationState = '', resourceTypes } = shaped(provider, found, `the provider ${namespace}`);
    if (/^(not|un)registered$/i.test(registrationState)) {
      throw new SlipwayError('provider-not-registered', `Subscription ${subscriptionId} may not use ${namespace}.`, {
        kind: 'infrastructure',
        hint: `Run "az provider register --namespace ${namespace}". On a Hub, the subscription's plan must offer it.`,
      });
    }
    return types.map((type) => {
      const entry = resourceTypes.find(({ resourceType }) => resourceType.toLowerCase() === type.toLowerCase());
      return [`${namespace}/${type}`, entry?.apiVersions ?? []] as const;
    });
  });
  return new Map((await Promise.all(lists)).flat());
}

/** The assumed profile, or an older one if the cloud serves only that. Never a newer, which Hub might only claim. */
export function servedProfile(assumed: ApiProfile, cloud: AzureSettings['cloud'], reported: Reported): ApiProfile {
  const lacks = (profile: ApiProfile): string[] =>
    [...reported].flatMap(([type, versions]) => {
      const version = apiVersionOf(profile, type);
      const newest = versions.toSorted().at(-1) ?? 'none';
      return versions.includes(version) ? [] : `${type} ${version} (its newest is ${newest})`;
    });
  const older = cloud.apiProfile ? [] : profiles.slice(profiles.findIndex(({ name }) => name === assumed.name) + 1);
  const served = [assumed, ...older.map((profile) => adjusted(profile, cloud))].find((one) => lacks(one).length === 0);
  if (served) return served;
  const message = `The cloud does not serve the API profile ${assumed.name}. It lacks ${lacks(assumed).join(', ')}.`;
  throw new SlipwayError('api-profile-not-served', message, {
    kind: 'infrastructure',
    hint: 'Update the cloud, or set provider.azure.cloud.apiProfile or apiVersions to what it serves.',
  });
}
