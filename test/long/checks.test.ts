import { beforeAll, expect, test } from 'vitest';
import { checksSuite } from '../cluster/suites/checks.ts';
import { newUser } from '../support/user.ts';

const user = newUser();
let cluster;

beforeAll(async () => {
  cluster = await user.create({ name: 'checked', pools: [{ count: 1 }] });
});

checksSuite(() => cluster, user);

test('the cluster passes check afterwards', async () => {
  expect(await user.json(['check', '--name', 'checked'])).toMatchObject({ passed: true });
});
