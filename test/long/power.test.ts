import { beforeAll, describe } from 'vitest';
import { powerSuite } from '../cluster/suites/power.ts';
import { newUser } from '../support/user.ts';

describe('three control planes and two workers', () => {
  const user = newUser();
  let cluster;
  beforeAll(async () => {
    cluster = await user.create({ name: 'power', controlPlane: { count: 3 }, pools: [{ name: 'worker', count: 2 }] });
  });
  powerSuite(() => cluster, user);
});
