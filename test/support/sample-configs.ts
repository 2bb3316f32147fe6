// One config of each format that uses many of its fields. Two list items of each are alike, for anchors to share.
import { rootCertificates } from 'node:tls';

export const sshKey = `ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI${'A'.repeat(43)} zoë@example`;
export const pullSecret = '{"auths":{"r.example":{"auth":"dXNlcjpodW50ZXIy"}}}';
export const certificate = `${rootCertificates[0]}\n`;

const toml = '[plugins."io.containerd.grpc.v1.cri".registry.mirrors."r.test"]\nendpoint = ["http://127.0.0.1:5000"]\n';
const issuer = 'https://id.example/*/café#1';

export const sampleConfigs = {
  slipway: {
    apiVersion: 'slipway/v1',
    kind: 'Cluster',
    name: 'demo',
    kubernetes: '1.30',
    provider: 'embedded',
    controlPlane: {
      count: 3,
      taints: ['a=b:NoSchedule'],
      mounts: [{ hostPath: '/srv/données', nodePath: '/data', readOnly: true }],
      ports: [{ nodePort: 30080, hostPort: 8080, address: '127.0.0.1', protocol: 'TCP' }],
    },
    pools: ['a', 'b'].map((name) => ({ name, count: 2, labels: { tier: 'web' }, resources: { memory: '2Gi' } })),
    networking: { podSubnet: '10.50.0.0/16', dnsDomain: 'demo.test', apiServer: { extraNames: ['api.example'] } },
    featureGates: { AllBeta: false },
    flags: {
      apiServer: { 'oidc-issuer-url': issuer },
      controllerManager: { 'cluster-name': 'c' },
      scheduler: { 'log-file': 's' },
      etcd: { 'initial-cluster-token': 'e' },
      kubelet: { 'provider-id': 'k' },
      kubeProxy: { 'log-file': 'p' },
    },
    kubeadmPatches: [{ kind: 'KubeletConfiguration', podLogsDir: '/var/log/pods' }],
    containerdPatches: [toml],
    manifests: [{ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'note' }, data: { text: 'a // b' } }],
    proxy: { http: 'http://proxy.example:3128', noProxy: ['.corp'] },
    trustBundle: certificate,
    pullSecret,
    mirrors: [{ source: 'r.example', mirrors: ['m.example/r'] }],
  },
  kind: {
    kind: 'Cluster',
    apiVersion: 'kind.x-k8s.io/v1alpha4',
    name: 'demo',
    networking: {
      apiServerAddress: '127.0.0.1',
      apiServerPort: 6443,
      podSubnet: '10.50.0.0/16',
      dnsSearch: ['a.test'],
    },
    featureGates: { AllBeta: false },
    runtimeConfig: { 'api/alpha': 'false' },
    nodes: [
      {
        role: 'control-plane',
        extraMounts: [{ hostPath: '/srv/données', containerPath: '/data', readOnly: true }],
        extraPortMappings: [{ containerPort: 80, hostPort: 8080, listenAddress: '127.0.0.1', protocol: 'TCP' }],
      },
      ...['a', 'b'].map((tier) => ({ labels: { tier }, role: 'worker', image: 'kindest/node:v1.34.3' })),
    ],
    kubeadmConfigPatches: [`kind: ClusterConfiguration\napiServer:\n  extraArgs:\n    oidc-issuer-url: ${issuer}\n`],
    kubeadmConfigPatchesJSON6902: [
      { kind: 'ClusterConfiguration', patch: '- {op: add, path: /apiServer/certSANs/-, value: api.example}\n' },
    ],
    containerdConfigPatches: [toml],
  },
  vlabs: {
    apiVersion: 'vlabs',
    location: 'local',
    properties: {
      orchestratorProfile: {
        orchestratorRelease: '1.30',
        kubernetesConfig: {
          networkPlugin: 'kubenet',
          clusterSubnet: '10.50.0.0/16',
          useInstanceMetadata: false,
          cloudProviderRateLimitQPS: 50,
          kubeletConfig: { '--max-pods': '60' },
          apiServerConfig: { '--oidc-issuer-url': issuer },
        },
      },
      customCloudProfile: { portalURL: 'https://portal.local.hub.example.com/', identitySystem: 'adfs' },
      masterProfile: { dnsPrefix: 'demo', count: 3, vmSize: 'Standard_DS2_v2', distro: 'ubuntu-22.04' },
      agentPoolProfiles: ['a', 'b'].map((name) => ({
        name,
        count: 2,
        vmSize: 'Standard_DS2_v2',
        osDiskSizeGB: 64,
        availabilityProfile: 'AvailabilitySet',
        customNodeLabels: { tier: 'web' },
      })),
      linuxProfile: { adminUsername: 'azureuser', ssh: { publicKeys: [{ keyData: sshKey }] } },
      servicePrincipalProfile: { clientId: '00000000-0000-4000-8000-000000000001', secret: 'hunter2' },
    },
  },
  'install-config': {
    apiVersion: 'v1',
    baseDomain: 'example.com',
    metadata: { name: 'demo' },
    controlPlane: { name: 'master', replicas: 3, platform: { aws: { type: 'm6i.xlarge', zones: ['us-east-1a'] } } },
    compute: [{ name: 'worker', replicas: 2, architecture: 'amd64' }],
    networking: {
      machineNetwork: [{ cidr: '10.0.0.0/16' }],
      clusterNetwork: [{ cidr: '10.128.0.0/14', hostPrefix: 23 }],
      serviceNetwork: ['172.30.0.0/16'],
    },
    platform: { aws: { region: 'us-east-1', userTags: { owner: 'Zoë' } } },
    fips: false,
    proxy: { httpProxy: 'http://proxy.example:3128', noProxy: '.corp,10.0.0.0/8' },
    imageDigestSources: ['quay.io', 'ghcr.io'].map((source) => ({ source, mirrors: ['m.example'] })),
    additionalTrustBundle: certificate,
    pullSecret,
    sshKey,
  },
};

/** Every place in a value, as the object that has it, its key, and its path. */
export function slotsIn(parent, above = []) {
  return Object.entries(parent).flatMap(([key, item]) => [
    { parent, key, path: [...above, key] },
    ...(typeof item === 'object' && item !== null ? slotsIn(item, [...above, key]) : []),
  ]);
}

/** For each text in a config, a copy in which that one is changed. */
export function withEachText(config, change) {
  return slotsIn(config).flatMap(({ parent, key, path }) => {
    if (typeof parent[key] !== 'string') return [];
    const copy = structuredClone(config);
    path.slice(0, -1).reduce((inner, step) => inner[step], copy)[key] = change(parent[key]);
    return { path: path.join('.'), config: copy };
  });
}
