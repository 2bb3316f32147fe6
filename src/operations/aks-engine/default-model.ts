import type { JsonObject } from '../../base/json.ts';

const machine = { count: 3, vmSize: 'Standard_DS2_v2', osDiskSizeGB: 200 };

/** Has the sizes and counts of aks-engine's own. */
export const defaultModel: JsonObject = {
  apiVersion: 'vlabs',
  properties: {
    orchestratorProfile: { orchestratorType: 'Kubernetes' },
    masterProfile: { dnsPrefix: '', ...machine },
    agentPoolProfiles: [{ name: 'agent', ...machine }],
    linuxProfile: { adminUsername: 'azureuser', ssh: { publicKeys: [{ keyData: '' }] } },
  },
};
