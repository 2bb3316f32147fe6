// Kills at moments that a random one hardly meets: each leaves the cluster looking other than the command found it.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { applying } from '../cluster/suites/apply.ts';
import { expire } from '../cluster/suites/certificates.ts';
import { keptPage, startKeeper } from '../cluster/suites/upgrade.ts';
import { fetched } from '../support/cache.ts';
import { killAt } from '../support/interruptions/until.ts';
import { newUser, patiently } from '../support/user.ts';

await fetched('1.33', '1.34');
const user = newUser();
const base = { name: 'cut', kubernetes: '1.33' };
let cluster;
const { select, lose, etcdMembers, plan } = applying(user, () => cluster);
const controlPlanes = (count) => ['', 2, 3, 4, 5].slice(0, count).map((number) => `control-plane${number}`);
const afterLearnerIsAdded = /member add.*start\.sh/s;

function withCluster(config) {
  beforeAll(async () => {
    cluster = await user.create({ ...base, ...config });
  }, 600_000);
  afterAll(() => user.run(['delete', 'cluster', ...select()]));
}

describe('of several control planes', { timeout: 900_000 }, () => {
  withCluster({ controlPlane: { count: 5 } });

  test('two are lost, and the apply is killed while the first is a learner', async () => {
    for (const name of ['control-plane2', 'control-plane3']) await lose(name);
    await expect.poll(() => cluster.kubectl(['get', '--raw=/readyz']), patiently).toBe('ok');
    await killAt(user, ['apply', ...select()], afterLearnerIsAdded);
    expect(await etcdMembers()).toContainEqual(expect.stringContaining('(learner)'));
    await user.run(['apply', ...select()]);
    expect(await etcdMembers()).toEqual(controlPlanes(5));
  });

  test('two leave as a flag changes, and the apply is killed once the first is out of etcd', async () => {
    const config = { ...base, controlPlane: { count: 3 }, flags: { scheduler: { v: 2 } } };
    const apply = ['apply', '-f', user.writeConfig(config), '--no-checks'];
    await killAt(user, apply, /member remove.*forget-etcd\.sh/s);
    expect(await etcdMembers()).toEqual(controlPlanes(4));
    await user.run(apply);
    expect([await etcdMembers(), await plan(config)]).toEqual([controlPlanes(3), []]);
  });

  test('one is lost, and the upgrade is killed as it restores that', async () => {
    const upgrade = ['upgrade', ...select(), '--to', '1.34', '--control-plane-only', '--no-checks'];
    await lose('control-plane2');
    await expect.poll(() => cluster.kubectl(['get', '--raw=/readyz']), patiently).toBe('ok');
    await killAt(user, upgrade, afterLearnerIsAdded);
    expect(await user.json(upgrade)).toMatchObject({ outcome: 'partial' });
    expect([await etcdMembers(), await plan()]).toEqual([controlPlanes(3), []]);
  });
});

describe('with one control plane', { timeout: 600_000 }, () => {
  withCluster({ pools: [{ name: 'worker' }] });

  test('a restore that is killed after it has installed a lost worker still makes its volumes again', async () => {
    const page = await startKeeper(cluster);
    await user.run(['snapshot', 'save', 'before', '--etcd-only', ...select()]);
    await lose('worker');
    const restore = ['snapshot', 'restore', 'before', ...select(), '--progress=plain'];
    await killAt(user, restore, /Unpack before/);
    const { code, stderr } = await user.attempt(restore);
    expect([code, stderr]).toEqual([0, expect.stringMatching(/data-keeper-0 .* there again, empty/)]);
    await expect.poll(() => keptPage(cluster), patiently).not.toBe(page);
  });

  test('certificates expire during an upgrade, and their renewal is killed before a machine has any', async () => {
    const upgrade = ['upgrade', ...select(), '--to', '1.34', '--control-plane-only', '--no-checks'];
    await killAt(user, upgrade, /stopping the static pods.*control-plane-ready/s);
    await expire(user, cluster);
    await killAt(user, ['rotate-certs', ...select()], /✓ Issue certificates/);
    await user.run(['rotate-certs', ...select()]);
    expect(await user.json(upgrade)).toMatchObject({ outcome: 'partial' });
  });
});
