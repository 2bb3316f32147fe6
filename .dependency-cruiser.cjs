/** What each folder of src may import besides itself. */
const layers = {
  base: [],
  spec: ['base'],
  release: ['base', 'spec'],
  kube: ['base'],
  devices: ['base', 'spec', 'kube/objects.ts'],
  agent: ['base', 'spec', 'kube'],
  providers: ['base', 'spec', 'devices', 'release'],
  assets: ['base', 'spec', 'release', 'agent', 'kube/join-token.ts', 'providers/provider.ts'],
  node: ['base', 'spec', 'devices', 'release', 'kube', 'assets', 'providers/(provider|inline).ts'],
  boot: ['base', 'spec', 'release', 'kube', 'assets', 'node', 'agent', 'diagnose', 'providers/(provider|survey).ts'],
  diagnose: ['base', 'spec', 'devices', 'release', 'kube', 'assets', 'node', 'providers/(provider|data-disks).ts'],
  operations: [
    'base',
    'spec',
    'release',
    'kube',
    'assets',
    'node',
    'boot',
    'devices/requests.ts',
    'diagnose',
    'agent/contract.ts',
    'providers/(provider|providers|cloud-machines|data-disks|engine|survey|inline|virtual-addresses).ts',
  ],
  cli: ['base', 'spec', 'operations', 'providers/providers.ts'],
};

module.exports = {
  forbidden: [
    { name: 'no-cycles', severity: 'error', from: {}, to: { circular: true } },
    ...Object.entries(layers).map(([folder, allowed]) => ({
      name: `${folder}-imports-only-downwards`,
      severity: 'error',
      from: { path: `^src/${folder}/` },
      to: { path: '^src/', pathNot: [folder, ...allowed].map((path) => `^src/${path}`) },
    })),
  ],
  options: { doNotFollow: 'node_modules', tsPreCompilationDeps: true },
};
