import { type ApproverSettings, programsPath, servingSigner } from '../../agent/contract.ts';
import type { JsonObject } from '../../base/json.ts';
import { readResource } from '../../base/resources.ts';
import { poolTokenId, tokenSecretName } from '../../kube/join-token.ts';
import { kubeletGivesProviderId, selfScalingPools } from '../../spec/cloud.ts';
import { groupNamed } from '../../spec/nodes.ts';
import { hasCloudController } from '../../spec/providers.ts';
import { compareVersions } from '../../spec/versions.ts';
import type { AssetInputs } from '../graph.ts';
import { certificateNamesIn, clusterConfiguration, controlPlaneTaint } from '../kubeadm.ts';
import { accountWithRole, admissionPolicy, configMap, namespace, programPod, roleFor } from './objects.ts';

export const approverName = 'slipway-approver';
export const poolTokenRole = 'slipway:pool-token';

const certificates = 'certificates.k8s.io';
const rules: JsonObject[] = [
  { apiGroups: [''], resources: ['nodes'], verbs: ['list', 'watch', 'patch'] },
  { apiGroups: [certificates], resources: ['certificatesigningrequests'], verbs: ['list', 'watch'] },
  { apiGroups: [certificates], resources: ['certificatesigningrequests/approval'], verbs: ['update'] },
  { apiGroups: [certificates], resources: ['signers'], resourceNames: [servingSigner], verbs: ['approve'] },
];

function settingsOf(inputs: AssetInputs): ApproverSettings {
  const { networking, pools } = inputs.spec;
  const { api } = inputs.topology;
  const certified = certificateNamesIn(clusterConfiguration(inputs), ['apiServer', 'certSANs']);
  return {
    apiNames: [...new Set([api.name, api.address, api.ipv4, ...certified])],
    clusterRanges: `${networking.podSubnet},${networking.serviceSubnet}`.split(','),
    dnsDomain: networking.dnsDomain,
    pools: Object.fromEntries(
      ['control-plane', ...pools.map(({ name }) => name)].map((pool) => [pool, groupNamed(inputs.spec, pool).labels]),
    ),
    // An ID that the kubelet itself gives vouches for nothing.
    ...(hasCloudController(inputs.spec) && !kubeletGivesProviderId(inputs.spec) && { inCloud: true }),
    ...(selfScalingPools(inputs.spec).length > 0 && { keepsPoolToken: true }),
  };
}

const toKeepPoolToken = {
  apiGroups: [''],
  resources: ['secrets'],
  resourceNames: [tokenSecretName(poolTokenId)],
  verbs: ['get', 'create', 'patch'],
};

/** The approver takes a Node's provider id for the word of the cloud's controller, so no kubelet may write one. */
function providerIdPolicy(): JsonObject[] {
  const idOf = (node: string): string =>
    `(${node} != null && has(${node}.spec.providerID) ? ${node}.spec.providerID : '')`;
  const nodes = { apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE', 'UPDATE'], resources: ['nodes'] };
  return admissionPolicy('slipway-provider-id', {
    matchConstraints: { resourceRules: [nodes] },
    matchConditions: [{ name: 'kubelets', expression: "'system:nodes' in request.userInfo.groups" }],
    validations: [
      {
        expression: `${idOf('object')} == ${idOf('oldObject')}`,
        message: "Only the cloud's controller may set a node's providerID.",
      },
    ],
  });
}

/** The agent's program in its other mode. Its rights are too wide for every node, so it runs only on a control plane. */
export async function approver(inputs: AssetInputs): Promise<JsonObject[]> {
  const name = approverName;
  const labels = { 'k8s-app': name };
  const settings = settingsOf(inputs);
  const container = {
    // As an argument, so that changed settings make a new pod.
    command: ['node', '--max-semi-space-size=1', `${programsPath}/agent.mjs`, `--approve=${JSON.stringify(settings)}`],
    securityContext: {
      runAsUser: 65534,
      allowPrivilegeEscalation: false,
      readOnlyRootFilesystem: true,
      capabilities: { drop: ['ALL'] },
    },
  };
  const taints = [
    controlPlaneTaint,
    { key: 'node.kubernetes.io/not-ready', effect: 'NoSchedule' },
    ...inputs.topology.controlPlanes.flatMap(({ group }) => group.taints),
  ];
  const pod = {
    ...programPod(inputs, { name, image: 'agent', configPath: programsPath, container }),
    // It must work before any pod network does: until then, a joined node's logs cannot be read.
    hostNetwork: true,
    nodeSelector: { [controlPlaneTaint.key]: '' },
    priorityClassName: 'system-cluster-critical',
    tolerations: taints.map(({ key, effect }) => ({ key, effect, operator: 'Exists' })),
  };
  return [
    ...accountWithRole(name, 'slipway:approver', rules),
    ...(settings.keepsPoolToken
      ? roleFor(poolTokenRole, { kind: 'ServiceAccount', name, namespace }, [toKeepPoolToken])
      : []),
    ...(settings.inCloud && compareVersions(inputs.versions.kubernetes, '1.30') >= 0 ? providerIdPolicy() : []),
    configMap(name, { 'agent.mjs': await readResource('agent.mjs') }),
    {
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata: { name, namespace, labels },
      spec: { replicas: 1, selector: { matchLabels: labels }, template: { metadata: { labels }, spec: pod } },
    },
  ];
}
