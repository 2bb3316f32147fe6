import * as z from 'zod';
import type { Task } from '../../../base/events.ts';
import { unlessWithheld } from '../arm/errors.ts';
import { shaped } from '../arm/shapes.ts';
import type { Place } from './place.ts';
import type { Kind } from './resource.ts';

/** The quota that one resource of a kind counts against. */
export const quotaOfKind: Partial<Record<Kind, string>> = {
  address: 'PublicIPAddresses',
  'availability-set': 'availabilitySets',
  balancer: 'LoadBalancers',
  interface: 'NetworkInterfaces',
  network: 'VirtualNetworks',
  'route-table': 'RouteTables',
  'scale-set': 'virtualMachineScaleSets',
  'security-group': 'NetworkSecurityGroups',
};

export type Need = [quota: string, amount: number];

const usages = z.array(
  z.object({
    name: z.object({ value: z.string(), localizedValue: z.string().nullish() }),
    currentValue: z.coerce.number(),
    limit: z.coerce.number(),
  }),
);

/** A line for each quota that has too little left. */
export async function quotaShortfalls(
  place: Place,
  location: string,
  needs: readonly Need[],
  task: Task,
): Promise<string[]> {
  if (needs.length === 0) return [];
  // On a Hub, slipway learns of a network quota only when it is refused.
  const providers = ['Microsoft.Compute', ...(place.cloud.profile.isHub ? [] : ['Microsoft.Network'])];
  const lists = providers.map(async (provider) => {
    const path = `${place.subscription}/providers/${provider}/locations/${location}/usages`;
    return shaped(
      usages,
      (await unlessWithheld(place.arm.list(path, task), `${provider}'s quotas`, task)) ?? [],
      'its quotas',
    );
  });
  return (await Promise.all(lists)).flat().flatMap(({ name, currentValue, limit }) => {
    const ofQuota = needs.filter(([quota]) => quota.toLowerCase() === name.value.toLowerCase());
    const needed = ofQuota.reduce((sum, [, amount]) => sum + amount, 0);
    if (needed === 0 || limit < 0 || currentValue + needed <= limit) return [];
    const title = name.localizedValue && name.localizedValue !== name.value ? ` (${name.localizedValue})` : '';
    return `The quota ${name.value}${title} in ${location} is ${limit}. ${currentValue} are in use, and ${needed} more are needed.`;
  });
}
