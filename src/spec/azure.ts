import type * as z from 'zod';
import { azureMachineSchema, azureSchema } from './formats/azure.ts';
import type { ClusterSpec, NodeGroup } from './spec.ts';

/** What `provider.azure` says of a cluster whose machines slipway makes. The fields are described in the schema. */
export type AzureSettings = Omit<z.output<typeof azureSchema>, 'dnsPrefix' | 'resourceGroup'> & {
  dnsPrefix: string;
  resourceGroup: string;
};

/** What a group's `machine` says on Azure. */
export type AzureMachine = z.output<typeof azureMachineSchema>;

export type AzureCloudName = AzureSettings['cloud']['name'];

/** Only for a spec whose machines are made on Azure. */
export function azureSettings({ name, provider }: Pick<ClusterSpec, 'name' | 'provider'>): AzureSettings {
  const settings = azureSchema.parse(typeof provider === 'string' ? {} : (provider.azure ?? {}));
  const dnsPrefix = settings.dnsPrefix ?? name.replaceAll('.', '-');
  return { ...settings, dnsPrefix, resourceGroup: settings.resourceGroup ?? dnsPrefix };
}

export function azureMachine({ machine }: Pick<NodeGroup, 'machine'>): AzureMachine {
  return azureMachineSchema.parse(machine ?? {});
}

/** The whole ID of a group's `subnetId`, which may leave out the subscription. */
export function inSubscription(id: string, subscriptionId: string): string {
  return /^\/resourceGroups\//i.test(id) ? `/subscriptions/${subscriptionId}${id}` : id;
}
