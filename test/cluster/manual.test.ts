// The manual's examples, typed as they stand. long/manual.test.ts has the slow ones.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { filesNamedIn, readPage, readPages, root } from '../support/manual/pages.ts';
import { linesIn, readerOf } from '../support/manual/reader.ts';
import { certificate, pullSecret, sampleConfigs, sshKey } from '../support/sample-configs.ts';
import { newUser, patiently, pod, serve, service } from '../support/user.ts';

describe('with no cluster', () => {
  const user = newUser();
  const needsNone = /^slipway (validate|convert|plan|create (permissions-policy|install-config|manifests)) /;
  const pages = readPages().filter((page) => linesIn(page).some((line) => needsNone.test(line)));
  const configsIn = ({ blocks }) => blocks.map(({ text }) => text).filter((text) => /^apiVersion: slipway/.test(text));

  /** A file that a page shows is used as it stands. The others are the reader's own. */
  function bringFiles(reader, page) {
    const [shown = readFileSync(join(root, 'examples/aws.yaml'), 'utf8'), ...more] = configsIn(page);
    for (const name of ['shop', 'rack', 'site', 'cluster'])
      reader.write(`${name}.yaml`, more.find((text) => parse(text).name === name) ?? shown);
    const onOwnMachines = { ...sampleConfigs['install-config'], controlPlane: undefined, platform: { none: {} } };
    const folders = page.name === 'docs/wizard.md' ? [] : ['.', 'demo', 'prod'];
    for (const folder of folders) reader.write(`${folder}/install-config.yaml`, onOwnMachines);
    reader.write('kind.yaml', { ...sampleConfigs.kind, nodes: [{ role: 'control-plane' }] });
    for (const name of filesNamedIn(shown)) reader.write(name, certificate);
    reader.write('model.json', JSON.stringify(sampleConfigs.vlabs));
    reader.write('.ssh/id_ed25519.pub', sshKey);
    reader.write('.docker/config.json', pullSecret);
  }

  test('such lines are found', () => expect(pages.length).toBeGreaterThan(12));

  test.each(pages)('$name', async (page) => {
    const reader = readerOf(user, page);
    bringFiles(reader, page);
    for (const line of linesIn(page).filter((one) => needsNone.test(one)))
      expect(await reader.attempt(line), line).toMatchObject({ code: 0, stderr: expect.not.stringContaining('error') });
    for (const { name } of (await user.json(['get', 'clusters'])).clusters)
      await user.run(['delete', 'cluster', '--name', name, '--yes']);
  });
});

describe('with a cluster', () => {
  const user = newUser();
  const follow = (name) => readerOf(user, readPage(`docs/${name}.md`));
  const config = { apiVersion: 'slipway/v1', kind: 'Cluster', name: 'slipway' };
  let cluster;
  const notes = async () => (await cluster.get('configmaps')).items.map(({ metadata }) => metadata.name);

  const { metadata, spec } = pod('web', serve('hello'), {
    container: { readinessProbe: { tcpSocket: { port: 8080 }, periodSeconds: 1 } },
  });
  const web = [
    {
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata,
      // By then kube-proxy knows the pod.
      spec: { minReadySeconds: 2, selector: { matchLabels: metadata.labels }, template: { metadata, spec } },
    },
  ];

  test('library.md serves a page from a cluster of its own', async () => {
    const reader = follow('library');
    const nodePort = service('web', { type: 'NodePort', ports: [{ port: 80, targetPort: 8080, nodePort: 30080 }] });
    reader.write('web.yaml', { apiVersion: 'v1', kind: 'List', items: [...web, nodePort] });
    expect(await reader.runProgram('console.log(await page.text());')).toContain('hello');
  });

  test('changes.md', async () => {
    cluster = await user.create(config);
    const reader = follow('changes');
    reader.write('cluster.yaml', { ...config, controlPlane: { labels: { tier: 'web' } } });
    expect(await reader.type('slipway plan')).toMatch(/update +node +slipway-control-plane +labels/);
    await reader.type('slipway apply');
    expect((await cluster.get('node', 'slipway-control-plane')).metadata.labels.tier).toBe('web');
  });

  test('networking.md', async () => {
    const reader = follow('networking');
    await cluster.apply(...web);
    await reader.type('kubectl expose');
    await reader.type('kubectl wait');
    await expect.poll(() => reader.type('curl'), patiently).toBe('hello\n');
  });

  test('diagnosis.md', async () => {
    const reader = follow('diagnosis');
    const verdict = await reader.type('slipway doctor --name');
    expect(await reader.type('slipway doctor --fix')).toBe(verdict);
    await reader.type('slipway gather');
    const ARCHIVE = `"$SLIPWAY_HOME"/clusters/slipway/log-bundle-*.tar.gz`;
    expect(await reader.type('slipway analyze', { ARCHIVE })).toMatch(/^No /m);
  });

  test('stop-and-start.md', async () => {
    const reader = follow('stop-and-start');
    await reader.type('slipway stop');
    await expect(notes()).rejects.toThrow('refused');
    await reader.type('slipway start');
    expect(await notes()).toContain('kube-root-ca.crt');
  });

  test('snapshots.md', async () => {
    const reader = follow('snapshots');
    await reader.type('slipway snapshot save clean');
    await cluster.kubectl(['create', 'configmap', 'later']);
    await reader.type('slipway snapshot restore clean');
    expect(await notes()).not.toContain('later');
    expect(await reader.type('slipway snapshot list')).toContain('clean');
    await reader.type('slipway snapshot delete');
    expect(await reader.type('slipway snapshot list')).not.toContain('clean');
  });

  test('certificates.md, but for new authorities', async () => {
    const reader = follow('certificates');
    const keys = () => readFileSync(join(cluster.dir, 'auth/kubeconfig'), 'utf8');
    const before = keys();
    expect(await reader.type('slipway status')).toMatch(/Expiry +\d{4}/);
    await reader.type('slipway rotate-certs --name demo  ');
    expect(keys()).not.toBe(before);
    expect(await notes()).toContain('kube-root-ca.crt');
  });
});
