import type { JsonObject } from '../../base/json.ts';
import { upstreamResolvers } from '../dns-relay.ts';
import type { AssetInputs } from '../graph.ts';
import { controlPlaneTaint } from '../kubeadm.ts';
import { accountWithRole, configMap, namespace, programPod } from './objects.ts';

const name = 'coredns';
const labels = { 'k8s-app': 'kube-dns' };
const ports = [
  { name: 'dns', port: 53, protocol: 'UDP' },
  { name: 'dns-tcp', port: 53, protocol: 'TCP' },
  { name: 'metrics', port: 9153, protocol: 'TCP' },
];

/** The `loop` plugin and upstream health checks are left out: both send queries that nobody asked. */
function corefile(inputs: AssetInputs): string {
  return `.:53 {
    errors
    health {
        lameduck 5s
    }
    ready
    kubernetes ${inputs.spec.networking.dnsDomain} in-addr.arpa ip6.arpa {
        pods insecure
        fallthrough in-addr.arpa ip6.arpa
        ttl 30
    }
    prometheus :9153
    forward . ${upstreamResolvers(inputs).join(' ')} {
        max_concurrent 1000
        max_fails 0
    }
    # A new Service is found within a second, even if it was looked up before it existed.
    cache 30 {
        denial 1024 1 0
    }
    reload
    loadbalance
}
`;
}

export function coreDns(inputs: AssetInputs): JsonObject[] {
  const { topology } = inputs;
  const read = ['list', 'watch'];
  return [
    ...accountWithRole(name, 'system:coredns', [
      { apiGroups: [''], resources: ['endpoints', 'services', 'pods', 'namespaces'], verbs: read },
      { apiGroups: ['discovery.k8s.io'], resources: ['endpointslices'], verbs: read },
    ]),
    configMap(name, { Corefile: corefile(inputs) }),
    {
      apiVersion: 'v1',
      kind: 'Service',
      metadata: { name: 'kube-dns', namespace, labels: { ...labels, 'kubernetes.io/name': 'CoreDNS' } },
      spec: { clusterIP: topology.dnsServiceAddress, selector: labels, ports },
    },
    {
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata: { name, namespace, labels },
      spec: {
        replicas: topology.controlPlanes.length > 1 ? 2 : 1,
        strategy: { rollingUpdate: { maxSurge: 2 } },
        selector: { matchLabels: labels },
        template: { metadata: { labels }, spec: pod(inputs) },
      },
    },
  ];
}

function pod(inputs: AssetInputs): JsonObject {
  const container = {
    command: [name, '-conf', '/etc/coredns/Corefile'],
    ports: ports.map(({ port, ...rest }) => ({ ...rest, containerPort: port })),
    readinessProbe: { httpGet: { path: '/ready', port: 8181 }, periodSeconds: 1, failureThreshold: 5 },
    livenessProbe: {
      httpGet: { path: '/health', port: 8080 },
      initialDelaySeconds: 60,
      timeoutSeconds: 5,
      failureThreshold: 5,
    },
    resources: { requests: { cpu: '100m', memory: '70Mi' }, limits: { memory: '170Mi' } },
    securityContext: {
      runAsUser: 65534,
      allowPrivilegeEscalation: false,
      readOnlyRootFilesystem: true,
      capabilities: { drop: ['ALL'] },
    },
  };
  const apart = {
    weight: 100,
    podAffinityTerm: { topologyKey: 'kubernetes.io/hostname', labelSelector: { matchLabels: labels } },
  };
  const apiAddress = inputs.topology.api.address;
  const taints = [controlPlaneTaint, ...inputs.topology.controlPlanes.flatMap(({ group }) => group.taints)];
  return {
    ...programPod(inputs, { name, image: name, configPath: '/etc/coredns', container, apiAddress }),
    dnsPolicy: 'Default',
    priorityClassName: 'system-cluster-critical',
    tolerations: taints.map(({ key, effect }) => ({ key, effect, operator: 'Exists' })),
    affinity: { podAntiAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [apart] } },
  };
}
