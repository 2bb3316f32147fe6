import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import * as helpers from '../cluster/suites/upgrade.ts';
import { fetched } from '../support/cache.ts';
import { idle, newUser, patiently, pod } from '../support/user.ts';

const { allPassed, expectVersions, keptPage, outcomesOf, startKeeper } = helpers;
const [newest] = await fetched('1.34', '1.34.0', '1.33', '1.32', '1.31', '1.30', '1.29');
const user = newUser();

test('one command takes a cluster from 1.29 to 1.34 with its data', { timeout: 1_200_000 }, async () => {
  let cluster = await user.create({ name: 'far', kubernetes: '1.29', pools: [{ name: 'worker' }] });
  const page = await startKeeper(cluster);
  await cluster.kubectl(['create', 'secret', 'generic', 'old', '--from-literal=from=1.29']);

  const result = await user.json(['upgrade', '--name', 'far', '--to', '1.34']);
  console.log(
    result.durationMs,
    result.stages.map(({ part, version }) => `${part} ${version}`),
    result.checks.checks,
  );
  expect(outcomesOf(result)).toEqual(allPassed);
  // Its kubectl is another now.
  cluster = user.cluster(cluster);
  await expectVersions(cluster, newest);
  await expect.poll(() => keptPage(cluster), patiently).toBe(page);
  expect(atob((await cluster.get('secret/old')).data.from)).toBe('1.29');
  expect(await user.json(['check', '--name', 'far'])).toMatchObject({ passed: true });
  await user.run(['delete', 'cluster', '--name', 'far']);
});

describe('a patch release', () => {
  const select = ['--name', 'patch'];
  const upgrade = ['upgrade', ...select, '--to', newest];
  let cluster;

  beforeAll(async () => {
    cluster = await user.create({ name: 'patch', kubernetes: '1.34.0' });
  });

  test('stops at a drain that a budget blocks, and names both', async () => {
    const { metadata, spec } = pod('guarded', idle);
    const selector = { matchLabels: metadata.labels };
    await cluster.apply(
      { apiVersion: 'apps/v1', kind: 'Deployment', metadata, spec: { selector, template: { metadata, spec } } },
      {
        apiVersion: 'policy/v1',
        kind: 'PodDisruptionBudget',
        metadata: { name: 'one-stays' },
        spec: { selector, minAvailable: 1 },
      },
    );
    await cluster.kubectl(['rollout', 'status', 'deployment/guarded']);
    const { code, stderr } = await user.attempt([...upgrade, '--no-checks', '--drain-timeout=5s']);
    expect([code, stderr]).toEqual([
      7,
      expect.stringMatching(/default\/guarded-.*one-stays|one-stays.*default\/guarded-/s),
    ]);
    await cluster.kubectl(['delete', 'poddisruptionbudget/one-stays']);
  });

  test("keeps the user's Corefile, and is rolled back with the data kept", async () => {
    const corefile = async () => (await cluster.get('configmap/coredns', '-n', 'kube-system')).data.Corefile;
    const data = { Corefile: `# mine\n${await corefile()}` };
    await cluster.kubectl(['patch', 'configmap/coredns', '-n', 'kube-system', '--patch', JSON.stringify({ data })]);
    await user.run([...upgrade, '--no-checks']);
    await expectVersions(cluster, newest);
    await cluster.kubectl(['create', 'configmap', 'since']);

    const result = await user.json(['rollback', ...select]);
    expect([result.restored, outcomesOf(result)]).toEqual([null, allPassed]);
    await expectVersions(cluster, '1.34.0');
    await cluster.get('configmap/since');
    expect(await corefile()).toBe(data.Corefile);
  });

  test('is refused while another operator has the Lease, and to a folder that has missed an operation', async () => {
    const lease = (patch) =>
      cluster.kubectl(['patch', 'lease/slipway-operation', '-n', 'kube-system', '--patch', JSON.stringify(patch)]);
    await lease({
      spec: { holderIdentity: 'elsewhere:/folder', renewTime: new Date().toISOString().replace('Z', '000Z') },
    });
    expect((await user.attempt(upgrade)).stderr).toMatch(/cluster-busy.*from elsewhere:\/folder/);
    await lease({ spec: { holderIdentity: '' } });

    const [record, copy] = [join(cluster.dir, 'cluster.json'), join(user.folder, 'earlier.json')];
    cpSync(record, copy);
    await user.run(['upgrade', ...select, '--to', '1.34.0']);
    cpSync(copy, record);
    expect((await user.attempt(upgrade)).stderr).toContain('[stale-folder]');
  });
});
