import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test, vi } from 'vitest';
import { quietTask } from '../../src/base/events.ts';
import { withChange } from '../../src/operations/change/change.ts';
import { StoredCluster } from '../../src/operations/stored-cluster.ts';
import { rehearsalOf, rehearseUpgrade } from '../../src/operations/upgrade/rehearse.ts';
import { removedApisInUse } from '../../src/operations/upgrade/removed-apis.ts';
import { newUser } from '../support/user.ts';

vi.mock('../../src/base/resources.ts', () => {
  const resourcePath = (name) => join(import.meta.dirname, '../../dist/resources', name);
  return { resourcePath, readResource: async (name) => readFileSync(resourcePath(name), 'utf8') };
});

const user = newUser();
let cluster;
let stored;
const names = async () => (await user.json(['get', 'clusters'])).clusters.map(({ name }) => name);

beforeAll(async () => {
  const controlPlane = { ports: [{ nodePort: 30080 }], mounts: [{ hostPath: user.folder, nodePath: '/shared' }] };
  cluster = await user.create({ name: 'real', kubernetes: '1.31', controlPlane });
  stored = await StoredCluster.open({ name: 'real', env: user.env });
});

test('a write through an API that the target removes is an error, and a read only a warning', async () => {
  const found = (target) =>
    withChange(stored, 'upgrade', { counts: false }, (change) => removedApisInUse(change, target, quietTask()));
  expect(await found('1.34')).toEqual([]);

  const apiVersion = 'flowcontrol.apiserver.k8s.io/v1beta3';
  const spec = { priorityLevelConfiguration: { name: 'global-default' } };
  await cluster.apply({ apiVersion, kind: 'FlowSchema', metadata: { name: 'old' }, spec });
  await cluster.kubectl(['get', '--raw', `/apis/${apiVersion}/prioritylevelconfigurations`]);
  expect(await found('1.31.9')).toEqual([]);
  expect(await found('1.32')).toMatchObject([
    { severity: 'error', source: 'requests', apiVersion, message: expect.stringContaining('written flowschemas') },
    { severity: 'warning', source: 'requests', message: expect.stringContaining('read prioritylevelconfigurations') },
    { severity: 'warning', source: 'object', message: expect.stringContaining('FlowSchema old') },
  ]);
});

test("a rehearsal leaves a user's cluster of its name alone", async () => {
  const { name } = (await rehearsalOf(stored, undefined)).spec;
  await user.run(['create', 'manifests', '--name', name]);
  await expect(rehearseUpgrade(stored, {}, expect.unreachable)).rejects.toMatchObject({ code: 'cluster-exists' });
  expect(await user.json(['delete', 'cluster', '--name', name])).toEqual({ deleted: true });
});

test('a rehearsal runs beside the cluster, is upgraded under the checks, and is removed', async () => {
  const kubeconfig = readFileSync(user.env.KUBECONFIG, 'utf8');
  const { result } = await rehearseUpgrade(stored, {}, async ({ record: { name, release } }) => {
    expect(release.version).toBe(cluster.kubernetes);
    await expect(user.run(['shell', '--name', name, 'control-plane', '--', 'touch', '/shared/new'])).rejects.toThrow(
      'Read-only',
    );
    const upgraded = await user.json(['upgrade', '--name', name, '--to', '1.32', '--timeout', '70s']);
    // To the next rehearsal, this one is what a killed run has left.
    const next = rehearseUpgrade(stored, { signal: AbortSignal.abort() }, expect.unreachable);
    await expect(next).rejects.toMatchObject({ exitCode: 8 });
    expect(await names()).toEqual(['real']);
    return upgraded;
  });
  expect(result.checks.checks.map(({ outcome }) => outcome)).toEqual(Array(5).fill('passed'));
  expect(readFileSync(user.env.KUBECONFIG, 'utf8')).toBe(kubeconfig);
  expect(await user.json(['status', '--name', 'real'])).toMatchObject({
    healthy: true,
    kubernetes: cluster.kubernetes,
  });
});
