import { afterAll, beforeAll, describe } from 'vitest';
import { controlPlanesSuite, interruptionsSuite, poolsSuite, rollSuite } from '../cluster/suites/apply.ts';
import { newUser } from '../support/user.ts';

const user = newUser();

function withCluster(config) {
  let cluster;
  beforeAll(async () => {
    cluster = await user.create(config);
  });
  afterAll(() => user.run(['delete', 'cluster', '--name', config.name]));
  return () => cluster;
}

describe('from one node', () => {
  const base = { name: 'apply-w' };
  const cluster = withCluster(base);
  controlPlanesSuite(user, cluster, base);
  poolsSuite(user, cluster, base);
  interruptionsSuite(user, cluster, base);
});

describe('with three control planes', () => {
  rollSuite(user, withCluster({ name: 'apply-cp', controlPlane: { count: 3 } }), 'control-plane');
});
