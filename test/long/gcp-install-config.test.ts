import { expect, test } from 'vitest';
import { cloudForTests } from '../support/gcp/for-tests.ts';
import { addZone } from '../support/gcp/samples.ts';
import { installFolder } from '../support/install-config.ts';
import { inventoryOf } from '../unit/gcp-helpers.ts';

const cloud = await cloudForTests();
const user = cloud.newUser(cloud.signInEnv);
const gcp = { projectID: cloud.project, region: cloud.region };
const inFolder = ['--dir', installFolder(user, { gcp }, 'example.com')];
const slipway = (...args) => user.run([...args, ...inFolder]);

test('an install-config gives a cluster, with only the generated role in force', { timeout: 480_000 }, async () => {
  await addZone(cloud, 'example', 'example.com');
  const before = await inventoryOf(cloud);
  await cloud.grant(JSON.parse(await slipway('create', 'permissions-policy')).includedPermissions);
  const { server } = await user.json(['create', 'cluster', ...inFolder]);
  expect(server).toBe('https://api.demo.example.com:6443');
  await slipway('check');
  await slipway('destroy', 'cluster', '--yes');
  expect(await inventoryOf(cloud)).toEqual(before);
  expect(cloud.requests.flatMap(({ denied }) => denied ?? [])).toEqual([]);
});
