import { join } from 'node:path';
import { afterAll, beforeAll, describe } from 'vitest';
import { clusterSnapshotSuite, etcdSnapshotSuite, lostControlPlanesSuite } from '../cluster/suites/snapshots.ts';
import { newUser } from '../support/user.ts';

const user = newUser();

async function loseControlPlanes({ name, dir }) {
  await user.run(['stop', '--name', name, '--grace', '0']);
  await user.onHost(['sh', '-c', 'rm -r "$0"/*-control-plane*', join(dir, 'provider/disks')]);
}

describe.each([
  ['one node', { name: 'single' }],
  ['three control planes', { name: 'triple', controlPlane: { count: 3 }, pools: [{ name: 'worker', count: 1 }] }],
])('%s', (_, config) => {
  let cluster;
  beforeAll(async () => {
    cluster = await user.create(config);
  });
  afterAll(() => user.run(['delete', 'cluster', '--name', config.name]));

  clusterSnapshotSuite(user, () => cluster);
  etcdSnapshotSuite(user, () => cluster);
  lostControlPlanesSuite(
    user,
    () => cluster,
    () => loseControlPlanes(cluster),
  );
});
