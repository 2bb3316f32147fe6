import { readFileSync } from 'node:fs';
import { beforeAll, describe, expect, test } from 'vitest';
import { authoritySuite, expirySuite, renewalSuite } from '../cluster/suites/certificates.ts';
import { repairSuite } from '../cluster/suites/repair.ts';
import { newUser } from '../support/user.ts';

function onCluster(title, config, suites) {
  describe(title, () => {
    const user = newUser();
    let cluster;
    beforeAll(async () => {
      cluster = await user.create({ name: 'keys', ...config });
    });
    for (const suite of suites) suite(user, () => cluster);

    test('delete still finds the context', async () => {
      await user.run(['delete', 'cluster', '--name', 'keys']);
      expect(readFileSync(user.env.KUBECONFIG, 'utf8')).not.toContain('slipway-keys');
    });
  });
}

const pools = [{ name: 'worker' }];
onCluster('one control plane', { pools }, [renewalSuite, expirySuite, repairSuite]);
onCluster('three control planes', { controlPlane: { count: 3 }, pools }, [authoritySuite, expirySuite]);
