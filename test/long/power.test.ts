import { beforeAll, describe } from 'vitest';
import { powerSuite } from '../cluster/suites/power.ts';
import { newUser } from '../support/user.ts';

describe('three control planes', () => {
  const user = newUser();
  let cluster;
  beforeAll(async () => {
    cluster = await user.create({ name: 'power', controlPlane: { count: 3 } });
  });
  powerSuite(() => cluster, user);
});
