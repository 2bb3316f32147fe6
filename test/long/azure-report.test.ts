// The API model of a report of disks that a Hub never detached. It lies beside the checkout, if anywhere.
import { copyFileSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, it } from 'vitest';
import { lifeOnHub } from '../cluster/suites/hub.ts';
import { cloudForTests } from '../support/azure/for-tests.ts';
import { fetched } from '../support/cache.ts';
import { checkout } from '../support/user.ts';

const model = join(checkout, '../shared/corpus/azure-stack-disk-report.json');

if (existsSync(model)) {
  const [version] = await fetched('1.34.3');
  const cloud = await cloudForTests({ kind: 'hub' });
  const user = cloud.newUser();
  beforeAll(() => copyFileSync(model, join(user.folder, 'model.json')));

  describe("a Hub, with a user's model as it was reported", { timeout: 1_200_000 }, () =>
    lifeOnHub(cloud, user, {
      name: 'hub-demo',
      pool: 'linuxpool',
      flags: { kubelet: '--node-status-update-frequency=1m', controllerManager: '--node-monitor-grace-period=5m' },
      // The model has the newest version that there is.
      upgradeTo: version,
    }),
  );
} else it.skip("a Hub, with a user's model as it was reported");
