import { beforeAll, describe, expect, test } from 'vitest';
import { openCluster } from '../../dist/index.js';
import { newUser } from '../support/user.ts';
import { deviceChecksSuite } from './suites/device-checks.ts';
import { devicesSuite, withStandIns } from './suites/devices.ts';
import { runAsWritten, runLibraryExample, tour, verbOf } from './suites/readme.ts';
import { clusterSnapshotSuite } from './suites/snapshots.ts';

const user = newUser();
let cluster;

beforeAll(async () => {
  cluster = await user.create({ name: 'life', controlPlane: withStandIns, pools: [{ name: 'worker', count: 0 }] });
});

describe('devices', () => {
  deviceChecksSuite(user, () => cluster, 'life-control-plane');
  devicesSuite(user, () => cluster, 'life-control-plane');
});

clusterSnapshotSuite(user, () => cluster);

describe("the README's commands", () => {
  const run = async (verb) => {
    const words = tour.find((one) => verbOf(one) === verb);
    expect(words, verb).toBeDefined();
    return runAsWritten(user, words, { '--name': 'life', '--count': '1' });
  };

  test('are run here, but for the slowest, which long/readme.test.ts adds', () => {
    const [here, slowest] = [
      ['scale', 'kubectl', 'check', 'shell', 'snapshot', 'delete'],
      ['create', 'upgrade', 'load'],
    ];
    expect([...here, ...slowest]).toEqual(expect.arrayContaining(tour.map(verbOf)));
  });

  test('add a worker, and use the cluster', async () => {
    await run('scale');
    expect(await run('kubectl')).toMatch(/life-worker +Ready/);
    expect(await run('shell')).toBe('life-worker\n');
    expect(await run('check')).toContain('passed');
  });

  test('the library takes the worker away, and nothing is then left to plan', async () => {
    const handle = await openCluster({ name: 'life', env: user.env });
    await handle.scale({ pool: 'worker', count: 0, checks: false, force: true });
    expect((await handle.status()).nodes).toMatchObject([{ name: 'life-control-plane', ready: true }]);
    expect((await handle.plan()).changes).toEqual([]);
  });

  test('save and delete it', async () => {
    expect(await run('snapshot')).toContain('Saved the whole cluster');
    expect(await run('delete')).toContain('is deleted');
  });
});

test("the README's program prints the nodes of a cluster, which is gone when it ends", async () => {
  expect(await runLibraryExample(user)).toMatch(/-worker2 +Ready/);
  expect((await user.json(['get', 'clusters'])).clusters).toEqual([]);
});
