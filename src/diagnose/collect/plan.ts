import { hasCloudBalancer } from '../../assets/cloud-balancer.ts';
import { apiPort, topologyOf } from '../../assets/topology.ts';
import { machineOrigin } from '../../spec/providers.ts';
import type { ClusterSpec } from '../../spec/spec.ts';
import type { Facts } from '../facts.ts';
import type { MachineRequest, Probe, Source } from './machine.ts';

const etcdPeerPort = 2380;
const maxBytes = { machine: 32 << 20, all: 192 << 20 };

export function clusterFacts(spec: ClusterSpec, state: string): Facts['cluster'] {
  const { api, balancer, nodes } = topologyOf(spec);
  const { cni, kubeProxy, apiServer } = spec.networking;
  const origin = machineOrigin(spec);
  const named = apiServer.virtualAddress
    ? 'virtual-address'
    : apiServer.endpoint || hasCloudBalancer(spec)
      ? 'user'
      : 'node';
  const servedBy = origin === 'local' ? (balancer ? 'haproxy' : 'node') : named;
  const endpoint = { servedBy, host: api.address, port: api.port } as const;
  return { name: spec.name, state, origin, cni, kubeProxy, nodeCount: nodes.length, endpoint };
}

/** One machine's share of the room, and what it is to dial. */
export function shareOf(
  source: Source,
  all: Source[],
  { endpoint: { host, port, servedBy }, madeBy }: Facts['cluster'],
): Pick<MachineRequest, 'probes' | 'maxBytes'> {
  const servers = all.filter(({ role, address }) => (role === 'control-plane' || role === 'bootstrap') && address);
  const to = (what: Probe['what'], port: number, targets: Source[]): Probe[] =>
    targets.map(({ name, address }) => ({ what, name, host: address, port }));
  // Another installer has other ports.
  const probes: Probe[] = madeBy ? [] : [{ what: 'endpoint', name: servedBy, host, port }];
  if (source.role === 'balancer') probes.push(...to('api', apiPort, servers));
  if (servers.includes(source) && !madeBy) {
    const peers = servers.filter((server) => server !== source);
    probes.push(...to('api', apiPort, [source]), ...to('etcd-peer', etcdPeerPort, peers));
  }
  return { probes, maxBytes: Math.min(maxBytes.machine, Math.floor(maxBytes.all / all.length)) };
}
