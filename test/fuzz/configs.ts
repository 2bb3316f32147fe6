import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify as toToml } from 'smol-toml';
import { parse, stringify } from 'yaml';
import { containerdConfig } from '../../src/assets/containerd.ts';
import { kubeadmConfig } from '../../src/assets/kubeadm.ts';
import { kubeletConfig, kubeletFlags } from '../../src/assets/kubelet.ts';
import { topologyOf } from '../../src/assets/topology.ts';
import { toYaml } from '../../src/base/yaml.ts';
import { loadSpec } from '../../src/spec/load.ts';
import { parseManifests } from '../../src/spec/manifests.ts';
import { withoutSecrets } from '../../src/spec/redact.ts';
import { sampleConfigs, slotsIn } from '../support/sample-configs.ts';
import { checkout } from '../support/user.ts';
import { junk, mutateBytes, mutateText, mutateValue } from './mutate.ts';

function samplesIn(folder) {
  const names = existsSync(folder) ? readdirSync(folder, { recursive: true }).sort() : [];
  return names
    .filter((name) => /\.(json|yaml)$/.test(name))
    .flatMap((name) => {
      try {
        return parse(readFileSync(join(folder, name), 'utf8'), { logLevel: 'error' }) ?? [];
      } catch {
        return [];
      }
    });
}

const print = (random, value) => (random.oneIn(2) ? JSON.stringify(value, null, 1) : stringify(value));

/** What `convert` does, with or without a rehearsal. `samples` names folders of more configs to start from. */
export async function configs({ samples = [] }) {
  const groups = [Object.values(sampleConfigs), ...[join(checkout, 'examples'), ...samples].map(samplesIn)];
  const donors = groups.flat().flatMap((sample) => slotsIn({ value: sample }));
  return {
    make(random) {
      const sample = random.pick(random.pick(groups.filter((group) => group.length > 0)));
      const text = random.oneIn(4)
        ? mutateText(random, print(random, sample))
        : print(random, mutateValue(random, sample, donors));
      const bytes = random.oneIn(20) ? Buffer.from(`\ufeff${text}`, 'utf16le') : Buffer.from(text);
      return [
        random.oneIn(4) ? 'rehearsed.yaml' : 'config.yaml',
        random.oneIn(20) ? mutateBytes(random, bytes) : bytes,
      ];
    },
    async read(file) {
      const overrides = file.endsWith('rehearsed.yaml') ? { provider: 'embedded' } : {};
      toYaml(withoutSecrets((await loadSpec({ file }, { checkHost: false, overrides })).spec).spec);
    },
  };
}

const volume = { name: 'a', hostPath: '/a', mountPath: '/a' };
const merges = [
  {
    kind: 'ClusterConfiguration',
    apiVersion: 'kubeadm.k8s.io/v1beta3',
    controlPlaneEndpoint: 'api.example:6443',
    networking: { dnsDomain: 'a.test', podSubnet: '10.50.0.0/16' },
    apiServer: { certSANs: ['a'], extraArgs: { v: '2' }, extraVolumes: [volume] },
    scheduler: { extraArgs: [{ name: 'v', value: '2' }] },
    etcd: { local: { dataDir: '/var/etcd', extraArgs: { a: 'b' } } },
  },
  ...['Init', 'Join'].map((name) => ({
    kind: `${name}Configuration`,
    skipPhases: ['addon/kube-proxy'],
    nodeRegistration: { taints: [{ key: 'a', effect: 'NoSchedule' }], kubeletExtraArgs: { 'node-labels': 'a=b' } },
  })),
  { kind: 'KubeletConfiguration', maxPods: 20, cgroupDriver: 'systemd', evictionHard: { 'memory.available': '1%' } },
  { kind: 'KubeProxyConfiguration', mode: 'nftables', conntrack: { maxPerCore: 0 } },
];
const registry = {
  config_path: '/a',
  mirrors: { 'r.test': { endpoint: ['http://m.test:5000', 'm.test/a'] } },
  configs: { 'm.test': { tls: { ca_file: '/ca', insecure_skip_verify: true }, auth: { username: 'u' } } },
};
const table = { version: 2, plugins: { 'io.containerd.grpc.v1.cri': { registry, max_concurrent_downloads: 6 } } };

function operations(random, document) {
  const pointer = () => {
    const { path } = random.pick(slotsIn(document));
    return random.oneIn(15) ? '' : `/${[...path, ...random.pick([[], [], ['-'], ['0'], ['new']])].join('/')}`;
  };
  const steps = random.some(5, () => {
    const { parent, key } = random.pick(slotsIn(document));
    const op = random.pick(['add', 'add', 'add', 'replace', 'remove', 'copy', 'move', 'test']);
    return { op, path: pointer(), from: pointer(), value: random.oneIn(2) ? junk(random) : parent[key] };
  });
  if (random.oneIn(25)) return Array.from({ length: 40 }, () => structuredClone(steps)).flat();
  return random.oneIn(5) ? mutateValue(random, steps) : steps;
}

function tomlPatch(random) {
  try {
    if (random.oneIn(2)) return toToml(mutateValue(random, table));
  } catch {
    // TOML has no way to write it.
  }
  return mutateText(random, `a.b = [1.0, 2020-01-02, { c = inf }]\n${toToml(table)}`);
}

/** Merge and JSON patches for kubeadm and containerd, up to the files that they end in, and manifests. */
export async function patches() {
  const donors = merges.flatMap((merge) => slotsIn({ value: merge }));
  const { manifests } = sampleConfigs.slipway;
  return {
    make(random) {
      const text = (value) => (random.oneIn(5) ? mutateText(random, print(random, value)) : print(random, value));
      if (random.oneIn(8)) {
        const list = mutateValue(random, { apiVersion: 'v1', kind: 'List', items: manifests });
        return ['manifest.yaml', `${text(list)}\n---\n${text(manifests[0])}`];
      }
      const merge = random.pick(merges);
      const field = random.pick([
        () => ({ kubeadmConfigPatches: random.some(2, () => text(mutateValue(random, merge, donors))) }),
        () => ({
          kubeadmConfigPatches: [stringify(merge)],
          kubeadmConfigPatchesJSON6902: [{ kind: merge.kind, patch: text(operations(random, merge)) }],
        }),
        () => ({ containerdConfigPatches: random.some(2, () => tomlPatch(random)) }),
        () => ({
          containerdConfigPatches: [toToml(table)],
          containerdConfigPatchesJSON6902: [text(operations(random, table))],
        }),
      ])();
      const nodes = [{ role: 'control-plane' }, { role: 'worker' }];
      if (!field.containerdConfigPatches && random.oneIn(3)) Object.assign(random.pick(nodes), field);
      return [
        'kind.json',
        JSON.stringify({ kind: 'Cluster', apiVersion: sampleConfigs.kind.apiVersion, nodes, ...field }),
      ];
    },
    async read(file) {
      if (file.endsWith('manifest.yaml')) return void parseManifests(readFileSync(file, 'utf8'), file);
      const { spec } = await loadSpec({ file }, { checkHost: false });
      const traits = { userNamespace: true, openFiles: 1024, visibleCpus: 2, visibleMemoryBytes: 2 ** 32 };
      for (const kubernetes of ['1.30.3', '1.34.3']) {
        const inputs = { spec, topology: topologyOf(spec), versions: { kubernetes, etcd: '3.5.16' }, traits };
        const { nodes, controlPlanes } = inputs.topology;
        for (const asset of [containerdConfig, kubeadmConfig(controlPlanes[0]), ...nodes.map(kubeletConfig)])
          await asset.make(inputs);
        for (const node of nodes) kubeletFlags(inputs, node);
      }
    },
  };
}
