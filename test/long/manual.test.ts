// The manual's examples that are too slow for cluster/manual.test.ts, typed as they stand.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeAll, describe, expect, test } from 'vitest';
import { fetched } from '../support/cache.ts';
import { readPage } from '../support/manual/pages.ts';
import { readerOf } from '../support/manual/reader.ts';
import { sampleConfigs } from '../support/sample-configs.ts';
import { newUser } from '../support/user.ts';

const [old, target] = await fetched('1.33', '1.34');
const user = newUser();
const follow = (name) => readerOf(user, readPage(`docs/${name}.md`));
const clusters = async () => (await user.json(['get', 'clusters'])).clusters;

async function deleteAll() {
  for (const { name } of await clusters()) await user.run(['delete', 'cluster', '--name', name, '--yes']);
}

describe('with a cluster', { timeout: 600_000 }, () => {
  let cluster;
  const version = async () => (await cluster.get('nodes')).items[0].status.nodeInfo.kubeletVersion;
  const authorities = () => readFileSync(join(cluster.dir, 'auth/kubeconfig'), 'utf8').match(/authority-data: (.*)/)[1];

  beforeAll(async () => {
    cluster = await user.create({ name: 'slipway', kubernetes: old });
    return deleteAll;
  });

  test('upgrades.md', async () => {
    const reader = follow('upgrades');
    expect(await reader.type('slipway upgrade --to 1.34 --dry-run')).toContain(target);
    await reader.type('slipway upgrade --to 1.34 --rehearse');
    expect(await version()).toBe(`v${old}`);
    await reader.type('slipway upgrade --to 1.34', { ' --dry-run': '' });
    expect(await version()).toBe(`v${target}`);
    await reader.type('slipway rollback');
    expect(await version()).toBe(`v${old}`);
  });

  test("snapshots.md's backups", async () => {
    const reader = follow('snapshots');
    const fill = { '/backup/': '', '2026-03-01': '*' };
    await reader.type('slipway snapshot save --name', fill);
    await cluster.kubectl(['create', 'configmap', 'later']);
    await reader.type('slipway snapshot restore --name', fill);
    await expect(cluster.get('configmap', 'later')).rejects.toThrow('not found');
  });

  test("certificates.md's new authorities", async () => {
    const reader = follow('certificates');
    const certificates = () => atob(authorities()).match(/BEGIN[^-]*-----[^-]+/g);
    const [before] = certificates();
    await reader.type('slipway rotate-certs --name demo --ca --pause');
    expect(certificates()).toEqual(expect.arrayContaining([before, expect.not.stringContaining(before)]));
    await reader.type('slipway rotate-certs --name demo --ca  ');
    expect(certificates()).toEqual([expect.not.stringContaining(before)]);
    expect(await version()).toBe(`v${old}`);
  });
});

describe('with a cluster of its own', () => {
  afterEach(deleteAll);
  const { apiVersion, baseDomain, metadata, sshKey } = sampleConfigs['install-config'];
  const small = { controlPlane: { name: 'master', replicas: 1 }, compute: [{ name: 'worker', replicas: 1 }] };
  const files = {
    'kind.yaml': { kind: 'Cluster', apiVersion: 'kind.x-k8s.io/v1alpha4', nodes: [{ role: 'control-plane' }] },
    'demo/install-config.yaml': { apiVersion, baseDomain, metadata, sshKey, ...small, platform: { none: {} } },
  };

  test.each([
    ['kind-config', 'slipway create cluster'],
    ['openshift-install', 'slipway create cluster --dir demo --provider'],
    ['api-model', 'slipway create cluster'],
  ])('%s.md', async (page, line) => {
    const reader = follow(page);
    for (const [name, content] of Object.entries(files)) reader.write(name, content);
    await reader.type(line);
    expect(await reader.shell('kubectl get nodes')).toMatch(/ Ready /);
  });

  test('kind.md', async () => {
    const reader = follow('kind');
    reader.write('kind.yaml', files['kind.yaml']);
    await reader.type('ln -s');
    await reader.type('kind create cluster');
    expect(await reader.shell('kind get clusters')).toBe('kind\n');
  });

  test('devices.md', async () => {
    const reader = follow('devices');
    const offered = () => reader.shell(`kubectl get node gpu-gpu -o 'jsonpath={.status.allocatable.nvidia\\.com/gpu}'`);
    await reader.type('slipway create cluster -f examples');
    expect(await offered()).toBe('2');
    await reader.type('slipway shell');
    await expect.poll(offered, { timeout: 60_000, interval: 1000 }).toBe('1');
  });
});
