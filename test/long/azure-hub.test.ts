// As a disconnected site would: ADFS, a private CA, and a bundle, with an empty cache and no way out.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe } from 'vitest';
import { lifeOnHub } from '../cluster/suites/hub.ts';
import { cloudForTests } from '../support/azure/for-tests.ts';
import { fetched } from '../support/cache.ts';
import { checkout, launcher, run } from '../support/user.ts';

const [first, next] = await fetched('1.33', '1.34');
const cloud = await cloudForTests({ kind: 'hub', identity: 'adfs' });
const user = cloud.newUser({ SLIPWAY_CACHE: join(cloud.lab.shared, 'empty-cache') });
const bundle = join(user.folder, 'bundle.tar');

beforeAll(async () => {
  const model = JSON.parse(readFileSync(join(checkout, 'examples/azure-stack-hub.json'), 'utf8'));
  const { orchestratorProfile, customCloudProfile, agentPoolProfiles } = model.properties;
  orchestratorProfile.orchestratorRelease = '1.33';
  customCloudProfile.portalURL = cloud.portalUrl;
  agentPoolProfiles[0].count = 3;
  writeFileSync(join(user.folder, 'model.json'), JSON.stringify(model));
  const env = { ...process.env, SLIPWAY_OFFLINE: '1', SLIPWAY_PROVIDER: 'embedded' };
  await run([launcher, 'create', 'bundle', '--kubernetes', first, '--upgrade-to', next, '--output-file', bundle], {
    env,
  });
});

describe('a disconnected Hub', { timeout: 1_200_000 }, () =>
  lifeOnHub(cloud, user, {
    name: 'plant',
    pool: 'line',
    flags: { kubelet: '--max-pods=60', controllerManager: '--node-monitor-grace-period=2m' },
    upgradeTo: next,
    more: ['--identity-system', 'adfs', '--bundle', bundle],
  }),
);
