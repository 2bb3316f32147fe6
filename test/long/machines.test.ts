import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { powerSuite } from '../cluster/suites/power.ts';
import { sharedTestHost } from '../support/test-host.ts';
import { checkout, idle, newUser, patiently } from '../support/user.ts';

const host = await sharedTestHost();
const program = ['run-bundled.sh', 'bare-machines.ts'].map((name) => join(checkout, 'test/support', name));
const title = 'bare machines keep their disks and ports when they are stopped, reshaped, saved and restored';
const exercise = async (user) =>
  console.log(await user.onHost([...program, user.provider, mkdtempSync(join(user.folder, 'bare-'))]));

describe('on embedded', () => {
  const user = newUser();
  test(title, () => exercise(user));
});

describe.for(['docker', 'podman'])('on %s', (provider) => {
  const user = newUser({ host, provider });
  const engine = (...args) => host.run([provider, ...args]);

  test(title, async () => {
    await user.run(['fetch']);
    const lists = [['ps', '--all'], ['volume', 'ls'], ['network', 'ls'], ['images']];
    const holdings = () => Promise.all(lists.map((list) => engine(...list, '--quiet')));
    const before = await holdings();
    await exercise(user);
    expect(await holdings()).toEqual(before);
  });

  describe('a cluster', () => {
    let cluster;
    beforeAll(async () => {
      cluster = await user.create({ name: 'power' });
    });
    powerSuite(() => cluster, user);

    test('serves again from its saved disk after its container was removed', async () => {
      await cluster.startPod('page', `echo saved >>/data/page; ${idle}`, {
        container: { volumeMounts: [{ name: 'data', mountPath: '/data' }] },
        volumes: [{ name: 'data', hostPath: { path: '/srv/data', type: 'DirectoryOrCreate' } }],
      });
      await user.run(['snapshot', 'save', 'whole', '--name', 'power']);
      await engine('rm', '--force', '--volumes', ...(provider === 'podman' ? ['--time=0'] : []), 'power-control-plane');
      const { code, stderr } = await user.attempt(['start', '--name', 'power']);
      expect([code, stderr]).toEqual([4, expect.stringContaining('power-control-plane has been removed')]);
      await user.run(['snapshot', 'restore', 'whole', '--name', 'power', '--yes', '--timeout=90s']);
      await expect.poll(() => cluster.inPod('page', 'cat /data/page'), patiently).toBe('saved\nsaved\n');
    });

    test('that was stopped stays so when the engine restarts', async () => {
      const restartEngine = () =>
        provider === 'docker'
          ? host.run(['systemctl', 'restart', 'docker'])
          : // What podman-restart.service runs.
            engine('start', '--all', '--filter=restart-policy=always');
      await user.run(['stop', '--name', 'power', '--grace=0']);
      await restartEngine();
      expect((await user.json(['get', 'clusters'])).clusters).toMatchObject([{ state: 'stopped' }]);
    });
  });
});
