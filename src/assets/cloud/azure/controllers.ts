import type { JsonObject } from '../../../base/json.ts';
import type { AzureSettings } from '../../../spec/azure.ts';
import { usesInstanceMetadata } from '../../../spec/azure-integration.ts';
import { podRouting } from '../../../spec/cloud.ts';
import { accountWithRole } from '../../addons/objects.ts';
import type { AssetInputs } from '../../graph.ts';
import { container, election, may, nodeNameVariable, onAllNodes, onControlPlanes, roleFor } from '../workloads.ts';
import { access, configPath } from './access.ts';

const events = may('create patch update', '', 'events');
const nodeStatus = may('patch', '', 'nodes/status');

/** Makes balancers and routes, and removes the Nodes of machines that are gone. */
export function cloudController(inputs: AssetInputs, azure: AzureSettings, image: string): JsonObject[] {
  const name = 'cloud-controller-manager';
  const writesRoutes = String(podRouting(inputs.spec) === 'network');
  const flags = {
    'cloud-provider': 'azure',
    'cloud-config': configPath,
    'cluster-name': azure.dnsPrefix.toLowerCase(),
    // kube-controller-manager gives out the pod ranges, though routes are written only with allocate-node-cidrs.
    controllers: `*,-node-ipam${usesInstanceMetadata(azure) ? ',-cloud-node' : ''}`,
    'configure-cloud-routes': writesRoutes,
    'allocate-node-cidrs': writesRoutes,
    'cluster-cidr': inputs.spec.networking.podSubnet,
    'bind-address': '127.0.0.1',
    'leader-elect': 'true',
    v: '2',
    ...azure.addons.cloudController.flags,
  };
  // The kubelet would expand $(NAME) in an argument.
  const args = Object.entries(flags).map(([flag, value]) => `--${flag}=${value.split('$').join('$$')}`);
  const { env, volumeMounts, volumes } = access;
  const containers = [container(inputs, { name, image, command: [name], args, env, volumeMounts })];
  return [
    ...accountWithRole(name, `slipway:${name}`, [
      events,
      may('get list watch update patch delete', '', 'nodes'),
      nodeStatus,
      may('get list watch update patch', '', 'services'),
      may('update patch', '', 'services/status'),
      may('get list watch', 'discovery.k8s.io', 'endpointslices'),
    ]),
    ...election(name, [name]),
    ...roleFor(name, 'extension-apiserver-authentication-reader'),
    onControlPlanes(name, inputs, { containers, volumes }),
  ];
}

/** Sets up each Node from its machine's metadata, with no credentials. Without metadata, the controller does that. */
export function nodeManager(inputs: AssetInputs, image: string): JsonObject[] {
  const name = 'cloud-node-manager';
  const args = ['--node-name=$(NODE_NAME)', `--wait-routes=${podRouting(inputs.spec) === 'network'}`];
  return [
    ...accountWithRole(name, `slipway:${name}`, [may('get list watch update patch', '', 'nodes'), nodeStatus]),
    onAllNodes(name, {
      containers: [container(inputs, { name, image, command: [name], args, env: [nodeNameVariable] })],
    }),
  ];
}
