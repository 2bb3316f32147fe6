import type { JsonObject } from '../../base/json.ts';
import { toYaml } from '../../base/yaml.ts';
import { everywhere, familiesOf } from '../../spec/addresses.ts';
import { applyKubeadmPatches } from '../../spec/kubeadm-patches.ts';
import type { AssetInputs } from '../graph.ts';
import { forContainer } from '../kubeadm.ts';
import { apiUrl } from '../topology.ts';
import { accountWithRole, configMap, onEveryNode, programPod } from './objects.ts';

const name = 'kube-proxy';
const configPath = '/var/lib/kube-proxy';
const accountPath = '/var/run/secrets/kubernetes.io/serviceaccount';

export function kubeProxy(inputs: AssetInputs): JsonObject[] {
  const flags = Object.entries(forContainer(inputs.spec.flags.kubeProxy)).map(([flag, value]) => `--${flag}=${value}`);
  const pod = programPod(inputs, {
    name,
    image: name,
    configPath,
    container: {
      command: [name, `--config=${configPath}/config.conf`, '--hostname-override=$(NODE_NAME)', ...flags],
      securityContext: { privileged: true },
    },
    hostPaths: { 'xtables-lock': { path: '/run/xtables.lock', type: 'FileOrCreate' } },
  });
  const config = configMap(name, {
    'config.conf': toYaml(configuration(inputs)),
    'kubeconfig.conf': toYaml(kubeconfig(inputs)),
  });
  return [...accountWithRole(name, 'system:node-proxier'), config, onEveryNode(name, pod, config)];
}

function configuration({ spec }: AssetInputs): JsonObject {
  const { kubeProxy: mode, podSubnet } = spec.networking;
  const families = familiesOf(spec.networking);
  const document = {
    apiVersion: 'kubeproxy.config.k8s.io/v1alpha1',
    kind: 'KubeProxyConfiguration',
    clientConnection: { kubeconfig: `${configPath}/kubeconfig.conf` },
    ...(families[0] === 'ipv6' && { bindAddress: '::' }),
    clusterCIDR: podSubnet,
    mode,
    // By default a new Service waits up to a second for its rules.
    // Without strictARP, every node would answer for a virtual address that a Service names.
    [mode]: { minSyncPeriod: '100ms', ...(mode === 'ipvs' && { strictARP: true }) },
    // The other modes take all of a node's addresses unasked.
    ...(mode === 'nftables' && { nodePortAddresses: families.map((family) => everywhere[family]) }),
    featureGates: spec.featureGates,
    // Zeros leave the kernel-wide values alone.
    oomScoreAdj: 0,
    conntrack: { maxPerCore: 0, tcpEstablishedTimeout: '0s', tcpCloseWaitTimeout: '0s' },
  };
  return applyKubeadmPatches(document, [...spec.kubeadmPatches, ...spec.controlPlane.kubeadmPatches]);
}

function kubeconfig({ topology }: AssetInputs): JsonObject {
  const cluster = { server: apiUrl(topology.api), 'certificate-authority': `${accountPath}/ca.crt` };
  return {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name, cluster }],
    users: [{ name, user: { tokenFile: `${accountPath}/token` } }],
    contexts: [{ name, context: { cluster: name, user: name } }],
    'current-context': name,
  };
}
