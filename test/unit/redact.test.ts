import { expect, test } from 'vitest';
import { loadSpec } from '../../src/spec/load.ts';
import { withoutSecrets } from '../../src/spec/redact.ts';

const specOf = async (config: object) => (await loadSpec({ config }, { checkHost: false })).spec;
const object = (kind: string, more = {}) => ({ apiVersion: 'v1', kind, metadata: { name: 'a' }, ...more });

test('Secrets are left out, also inside a list, and the spec given is unchanged', async () => {
  const list = (...kinds: string[]) => object('List', { items: kinds.map((kind) => object(kind)) });
  const manifests = [
    object('Secret'),
    object('ConfigMap'),
    list('ConfigMap', 'Secret'),
    list('Service'),
    '/secret.yaml',
  ];
  const spec = await specOf({ manifests });
  const before = structuredClone(spec);
  expect(withoutSecrets(spec)).toEqual({
    spec: { ...before, manifests: [1, 3, 4].map((index) => before.manifests[index]) },
    leftOut: ['manifests[0]', 'manifests[2]'],
  });
  expect(spec).toEqual(before);
});

test.each([
  'password = "x"',
  '"password"="x"',
  'auth = "x"',
  'identitytoken = "x"',
  'header = { Authorization = "Basic x" }',
])('a containerd patch with %s is left out', async (line) => {
  const harmless = '[registry.mirrors."auth.test"]\nendpoint = ["https://auth.test"]\n';
  const { spec, leftOut } = withoutSecrets(await specOf({ containerdPatches: [harmless, `[registry]\n${line}\n`] }));
  expect([spec.containerdPatches, leftOut]).toEqual([[harmless], ['containerdPatches[1]']]);
});
