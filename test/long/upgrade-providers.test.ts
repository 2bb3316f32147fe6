import { afterAll, describe, expect, test } from 'vitest';
import { allPassed, expectVersions, keptPage, outcomesOf, startKeeper } from '../cluster/suites/upgrade.ts';
import { fetched } from '../support/cache.ts';
import { startLab } from '../support/lab.ts';
import { startTestHost } from '../support/test-host.ts';
import { newUser, patiently } from '../support/user.ts';

const [, target] = await fetched('1.33', '1.34');

async function hop(user, config) {
  const cluster = await user.create({ name: 'hop', kubernetes: '1.33', ...config });
  const page = await startKeeper(cluster);
  const result = await user.json(['upgrade', '--name', 'hop', '--to', '1.34']);
  console.log(result.durationMs, result.checks.checks);
  expect([result.outcome, outcomesOf(result)]).toEqual(['upgraded', allPassed]);
  await expectVersions(cluster, target);
  await expect.poll(() => keptPage(cluster), patiently).toBe(page);
  await user.run(['delete', 'cluster', '--name', 'hop', '--yes']);
}

describe('on podman', async () => {
  const host = await startTestHost({ engines: ['podman'] });
  afterAll(host.stop);
  const user = newUser({ host, provider: 'podman' });

  test('a cluster goes from 1.33 to 1.34', { timeout: 900_000 }, () => hop(user, { pools: [{ name: 'worker' }] }));
});

describe('over SSH', async () => {
  const lab = await startLab();
  afterAll(lab.stop);
  const user = newUser({ host: lab.operator });

  test('a cluster goes from 1.33 to 1.34, and its hosts are bare again after it', { timeout: 900_000 }, async () => {
    const hosts = await Promise.all(['one', 'two'].map((name) => lab.add(name)));
    await lab.operator.sh('cat >>/root/.ssh/config', {
      input: 'StrictHostKeyChecking no\nCiphers aes128-gcm@openssh.com\n',
    });
    await hop(user, { provider: 'ssh', controlPlane: { hosts: ['one'] }, pools: [{ name: 'worker', hosts: ['two'] }] });
    for (const host of hosts) expect(await host.sh('ls -d /opt/slipway /etc/kubernetes 2>/dev/null || true')).toBe('');
  });
});
