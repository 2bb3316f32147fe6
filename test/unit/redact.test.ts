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

test('logins are left out of the pull secret, URLs and the settings of a platform', async () => {
  const given = {
    ...(await specOf({})),
    pullSecret: '{"auths":{"a.test":{"auth":"PLANTED"}}}',
    proxy: { http: 'http://me:PLANTED@x@proxy.test:3128', https: 'http://proxy.test', noProxy: [] },
    bundleUrl: 'https://me:PLANTED@files.test/bundle.tar?sig=PLANTED',
    provider: { vsphere: { vcenters: [{ server: 'v.test', password: 'PLANTED' }] } },
  };
  given.controlPlane.machine = { bmc: { address: 'ipmi://me:PLANTED@bmc.test', clientSecret: 'PLANTED' } };
  given.provider.vsphere.clusterOSImage = 'https://files.test/os.vhd?sp=r&sig=PLANTED';
  const encryptionKey = { kmsKey: { name: 'k' } };
  Object.assign(given.controlPlane.machine, {
    images: ['https://a.test/?t=PLANTED'],
    accountKey: 'PLANTED',
    encryptionKey,
  });
  const { spec, leftOut } = withoutSecrets(given);
  expect(JSON.stringify(spec)).not.toContain('PLANTED');
  expect(spec).toMatchObject({
    proxy: { http: 'http://proxy.test:3128', https: 'http://proxy.test' },
    bundleUrl: 'https://files.test/bundle.tar',
    provider: { vsphere: { vcenters: [{ server: 'v.test' }], clusterOSImage: 'https://files.test/os.vhd' } },
    controlPlane: { machine: { encryptionKey } },
  });
  expect(leftOut).toContain('provider.vsphere.vcenters[0].password');
});
