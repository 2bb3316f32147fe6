import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parseAllDocuments, stringify } from 'yaml';
import { newUser } from '../support/user.ts';

const user = newUser();

test('an edited and an added manifest reach the cluster, and outlast it', async () => {
  const dir = join(user.folder, 'staged');
  const at = (file) => join(dir, file);
  await user.run(['create', 'manifests', '--dir', dir, '-f', user.writeConfig({ name: 'staged' })]);
  const kubeconfig = readFileSync(at('auth/kubeconfig'), 'utf8');

  const dns = at('manifests/slipway-coredns.yaml');
  const objects = parseAllDocuments(readFileSync(dns, 'utf8')).map((document) => document.toJS());
  objects.find(({ kind }) => kind === 'Deployment').spec.template.metadata.labels.edited = 'by-hand';
  writeFileSync(dns, objects.map((object) => stringify(object)).join('---\n'));
  const added = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'added' }, data: { by: 'hand' } };
  writeFileSync(at('manifests/added.yaml'), stringify(added));

  const cluster = user.cluster(await user.json(['create', 'cluster', '--dir', dir]));
  expect(readFileSync(at('auth/kubeconfig'), 'utf8')).toBe(kubeconfig);
  const { items } = await cluster.get('pods', '-n', 'kube-system', '-l', 'edited=by-hand');
  expect(items.map(({ status }) => status.phase)).toEqual(['Running']);
  expect((await cluster.get('configmap/added')).data).toEqual(added.data);
  expect((await cluster.get('configmap/bootstrap', '-n', 'kube-system')).data).toEqual({ status: 'complete' });

  await user.run(['delete', 'cluster', '--dir', dir]);
  const left = readdirSync(dir, { recursive: true }).sort();
  expect(left).toEqual(['manifests', 'manifests/added.yaml', 'manifests/slipway-coredns.yaml']);
});
