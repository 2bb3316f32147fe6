// Does what Azure's cloud controller and node manager would, which exist only as published images. Like them, it
// starts only where its Deployment is, and knows only what the cluster's Secret tells it.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { parse } from 'yaml';
import { contains, isWithin, same } from '../arm/basics.ts';
import { interfacesOfMachine } from '../arm/machines.ts';
import { machinesOf } from '../arm/quota.ts';
import { portOf } from './layout.ts';

const uninitialized = 'node.cloudprovider.kubernetes.io/uninitialized';
const decode = (base64) => Buffer.from(base64, 'base64').toString();
const conditionOf = (node, type) => node.status.conditions?.find((one) => one.type === type)?.status;

/** A client of the API server on a machine, if it is a control plane. */
async function clientOn(machine, sockets) {
  const text = await readFile(join(machine.root, 'etc/kubernetes/admin.conf'), 'utf8').catch(() => '');
  if (!text) return undefined;
  const { clusters, users } = parse(text);
  const [cert, key] = ['certificate', 'key'].map((part) => decode(users[0].user[`client-${part}-data`]));
  const tls = { ca: decode(clusters[0].cluster['certificate-authority-data']), cert, key, servername: 'kubernetes' };
  async function call(method, path, patch) {
    const headers = { 'content-type': 'application/strategic-merge-patch+json' };
    const body = JSON.stringify(patch);
    const answer = await sockets.request({
      host: machine.address,
      port: 6443,
      tls,
      method,
      path,
      headers: patch && headers,
      body,
    });
    if (answer.status >= 300) throw new Error(`${method} ${path}: ${answer.status} ${answer.text}`);
    return JSON.parse(answer.text);
  }
  return { call, authority: tls.ca };
}

async function settingsIn({ call }, { settings, state }) {
  const deployment = await call('GET', '/apis/apps/v1/namespaces/kube-system/deployments/cloud-controller-manager');
  const { data } = await call('GET', '/api/v1/namespaces/kube-system/secrets/azure-cloud-provider');
  const config = JSON.parse(decode(data['azure.json']));
  const hasSecret = config.aadClientId === settings.clientId && config.aadClientSecret === settings.clientSecret;
  if (!(hasSecret || config.aadClientCertPath || config.useManagedIdentityExtension))
    throw new Error('azure.json cannot sign in.');
  if (config.subscriptionId !== settings.subscriptionId) throw new Error('azure.json names another subscription.');
  const [{ command = [], args = [] }] = deployment.spec.template.spec.containers;
  const flag = (name) => [...command, ...args].find((one) => one.startsWith(`--${name}=`))?.split('=')[1];
  const group = `${state.subscription}/resourceGroups/${config.resourceGroup}`;
  const routeTable = `${group}/providers/Microsoft.Network/routeTables/${config.routeTableName}`;
  return {
    sees: (vm) => isWithin(vm.id, group) && !(vm.instanceId && config.vmType === 'standard'),
    routes: flag('configure-cloud-routes') !== 'false' && { id: routeTable, range: flag('cluster-cidr') },
  };
}

async function initialize({ call }, state, node, vm) {
  const { name, resourceVersion } = node.metadata;
  const { address } = portOf(state, interfacesOfMachine(state, vm)[0]);
  const labels = {
    'node.kubernetes.io/instance-type': vm.inner.size.name,
    'topology.kubernetes.io/region': vm.location,
    'topology.kubernetes.io/zone': vm.zones ? `${vm.location}-${vm.zones[0]}` : '0',
  };
  const providerID = `azure://${vm.id.replace(/(?<=resourceGroups\/)[^/]+/, (group) => group.toLowerCase())}`;
  const taints = node.spec.taints.filter(({ key }) => key !== uninitialized);
  const spec = { providerID: node.spec.providerID ?? providerID, taints };
  await call('PATCH', `/api/v1/nodes/${name}`, { metadata: { labels, resourceVersion }, spec });
  const addresses = [
    { type: 'InternalIP', address },
    { type: 'Hostname', address: name },
  ];
  await call('PATCH', `/api/v1/nodes/${name}/status`, { status: { addresses } });
}

async function writeRoutes({ call }, cloud, { id, range }, nodes) {
  const routed = nodes.filter(({ node, vm }) => vm && node.spec.podCIDR);
  const wanted = routed.map(({ node, vm }) => ({
    name: node.metadata.name,
    addressPrefix: node.spec.podCIDR,
    nextHopIpAddress: portOf(cloud.state, interfacesOfMachine(cloud.state, vm)[0]).address,
  }));
  const table = await cloud.arm('GET', id);
  const own = table.properties.routes.filter(({ properties }) => contains(range, properties.addressPrefix));
  const present = own.map(({ name, properties: { addressPrefix, nextHopIpAddress } }) => ({
    name,
    addressPrefix,
    nextHopIpAddress,
  }));
  if (!isDeepStrictEqual(present, wanted)) {
    const routes = wanted.map(({ name, ...route }) => ({
      name,
      properties: { ...route, nextHopType: 'VirtualAppliance' },
    }));
    table.properties.routes = [...table.properties.routes.filter((route) => !own.includes(route)), ...routes];
    await cloud.arm('PUT', id, table);
  }
  const now = new Date().toISOString();
  const condition = { type: 'NetworkUnavailable', status: 'False', reason: 'RouteCreated', lastTransitionTime: now };
  for (const { node } of routed.filter((one) => conditionOf(one.node, condition.type) !== 'False')) {
    await call('PATCH', `/api/v1/nodes/${node.metadata.name}/status`, { status: { conditions: [condition] } });
  }
}

async function control(client, cloud) {
  const { sees, routes } = await settingsIn(client, cloud);
  const { items } = await client.call('GET', '/api/v1/nodes');
  const vms = machinesOf(cloud.state).filter(sees);
  const nodeNameOf = (vm) => (vm.instanceId ? vm.properties.osProfile.computerName : vm.name);
  const nodes = items.map((node) => ({ node, vm: vms.find((vm) => same(nodeNameOf(vm), node.metadata.name)) }));
  for (const { node, vm } of nodes) {
    if (vm && node.spec.taints?.some(({ key }) => key === uninitialized))
      await initialize(client, cloud.state, node, vm);
    if (!vm && conditionOf(node, 'Ready') !== 'True')
      await client.call('DELETE', `/api/v1/nodes/${node.metadata.name}`);
  }
  if (routes) await writeRoutes(client, cloud, routes, nodes);
}

/** One pass over every cluster on these machines, through the first of its control planes that answers. Gives what failed. */
export async function controlClusters(cloud, machines, sockets) {
  const done = new Set();
  const failures = [];
  for (const machine of machines) {
    try {
      const client = await clientOn(machine, sockets);
      if (!client || done.has(client.authority)) continue;
      await control(client, cloud);
      done.add(client.authority);
    } catch (error) {
      failures.push(`${machine.hostname}: ${error.message}`);
    }
  }
  return failures;
}
