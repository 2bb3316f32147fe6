import { cniFolder, agentName as name, programsPath, provisioner, volumesFolder } from '../../agent/contract.ts';
import type { JsonObject } from '../../base/json.ts';
import { readResource } from '../../base/resources.ts';
import { podRouting } from '../../spec/cloud.ts';
import { machineOrigin } from '../../spec/providers.ts';
import { hasCloudDisks } from '../cloud/addons.ts';
import type { AssetInputs } from '../graph.ts';
import { approver } from './approver.ts';
import { accountWithRole, configMap, onEveryNode, programPod } from './objects.ts';

/** Where the host can reach the nodes' network, the agent serves LoadBalancer Services. Elsewhere a relay on the host does. */
export function balancerMode({ spec, traits }: AssetInputs): 'routed' | 'relayed' | 'none' {
  if (spec.networking.loadBalancer === 'none' || machineOrigin(spec) !== 'local') return 'none';
  return traits.routedFromHost ? 'routed' : 'relayed';
}

/** Its volumes are folders on their pods' nodes. */
export const localClass = 'standard';

const toRoute = [watching('', 'nodes', 'pods', 'namespaces'), watching('networking.k8s.io', 'networkpolicies')];
const toBalance = [
  watching('', 'nodes', 'services'),
  watching('discovery.k8s.io', 'endpointslices'),
  { apiGroups: [''], resources: ['services/status'], verbs: ['patch'] },
];

function watching(group: string, ...resources: string[]): JsonObject {
  return { apiGroups: [group], resources, verbs: ['list', 'watch'] };
}

/** The agent, the storage class that it serves, and for machines that are not local the approver. */
export async function agent(inputs: AssetInputs): Promise<JsonObject[]> {
  const { cni, podSubnet, nodeSubnet } = inputs.spec.networking;
  const routes = cni === 'slipway';
  const isLocal = machineOrigin(inputs.spec) === 'local';
  const acrossLinks = routes && !isLocal;
  const routing = podRouting(inputs.spec);
  const balances = balancerMode(inputs) === 'routed';
  const capabilities = [
    // Removing a volume means removing other users' files.
    ...['DAC_OVERRIDE', 'FOWNER'],
    ...(routes || balances ? ['NET_ADMIN'] : []),
    // To announce an address by ARP.
    ...(balances ? ['NET_RAW'] : []),
  ];
  const pod = programPod(inputs, {
    name,
    image: 'agent',
    configPath: programsPath,
    container: {
      command: [
        'node',
        '--max-semi-space-size=1',
        `${programsPath}/agent.mjs`,
        ...(routes ? [`--pod-subnet=${podSubnet}`] : []),
        ...(acrossLinks ? ['--any-links'] : []),
        ...(routing === 'links' ? [] : [`--routing=${routing}`]),
        ...(balances ? [`--balancer-subnet=${nodeSubnet}`] : []),
      ],
      securityContext: {
        allowPrivilegeEscalation: false,
        readOnlyRootFilesystem: true,
        capabilities: { drop: ['ALL'], add: capabilities },
      },
    },
    hostPaths: {
      volumes: { path: volumesFolder, type: 'DirectoryOrCreate' },
      ...(acrossLinks && { cni: { path: cniFolder, type: 'DirectoryOrCreate' } }),
    },
  });
  const config = configMap(name, {
    'agent.mjs': await readResource('agent.mjs'),
    ...(balancerMode(inputs) === 'relayed' && { 'dialer.mjs': await readResource('dialer.mjs') }),
  });
  return [
    ...accountWithRole(name, 'slipway:agent', [
      watching('', 'persistentvolumeclaims'),
      { apiGroups: [''], resources: ['persistentvolumes'], verbs: ['list', 'watch', 'create', 'delete'] },
      { apiGroups: [''], resources: ['events'], verbs: ['create'] },
      { apiGroups: ['storage.k8s.io'], resources: ['storageclasses'], verbs: ['get'] },
      ...(routes ? toRoute : []),
      ...(balances ? toBalance : []),
    ]),
    config,
    onEveryNode(name, pod, config),
    {
      apiVersion: 'storage.k8s.io/v1',
      kind: 'StorageClass',
      metadata: {
        name: localClass,
        annotations: { 'storageclass.kubernetes.io/is-default-class': String(!hasCloudDisks(inputs.spec)) },
      },
      provisioner,
      volumeBindingMode: 'WaitForFirstConsumer',
      reclaimPolicy: 'Delete',
    },
    ...(isLocal ? [] : await approver(inputs)),
  ];
}
