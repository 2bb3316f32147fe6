import { afterAll, beforeAll, describe } from 'vitest';
import { clusterSnapshotSuite, lostControlPlanesSuite } from '../cluster/suites/snapshots.ts';
import { sharedTestHost } from '../support/test-host.ts';
import { newUser } from '../support/user.ts';

const host = await sharedTestHost();

describe.each(['docker', 'podman'])('%s', (provider) => {
  const user = newUser({ host, provider });
  let cluster;
  beforeAll(async () => {
    cluster = await user.create({ name: provider });
  });
  afterAll(() => user.run(['delete', 'cluster', '--name', provider]));

  clusterSnapshotSuite(user, () => cluster);
  lostControlPlanesSuite(
    user,
    () => cluster,
    () => user.onHost([provider, 'rm', '--force', '--volumes', `${provider}-control-plane`]),
  );
});
