import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, it } from 'vitest';
import {
  bootJournal,
  folderWithInstallConfig,
  followBoot,
  layIgnition,
  pullPassword,
  virtualAddress,
} from '../cluster/suites/boot.ts';
import { fetched } from '../support/cache.ts';
import { startLab } from '../support/lab.ts';
import { checkout, newUser, run } from '../support/user.ts';

const [, target] = await fetched('1.33', '1.34');
const lab = await startLab();
afterAll(() => lab.stop());
const user = newUser({ host: lab.operator });
await lab.addNames({ 'api.solo.lab.test': virtualAddress });
const sshKey = await lab.operator.run(['cat', '/root/.ssh/id_ed25519.pub']);
const dir = folderWithInstallConfig(user, 'solo', { masters: 1, workers: 0, sshKey });
const slipway = (...args) => user.run([...args, '--dir', dir]);
const patiently = { timeout: 180_000, interval: 500 };

describe('a single node', () => {
  let machine;

  it('has documents that Ignition and cloud-init accept', async () => {
    const printed = [];
    for (const documents of ['single-node-ignition-config', 'ignition-configs', 'cloud-init'])
      printed.push(await slipway('create', documents, '--kubernetes', '1.33'));
    expect(printed[0]).toMatch(/single-node\.ign .* holds the cluster's keys/);
    for (const role of ['single-node', 'bootstrap', 'master', 'worker']) {
      expect(await run([join(checkout, '.tools/bin/ignition-validate'), join(dir, `${role}.ign`)])).toBe('');
    }
    for (const role of ['bootstrap', 'worker']) {
      const file = join(dir, `${role}.cloud-init.yaml`);
      expect(await lab.operator.run(['cloud-init', 'schema', '--config-file', file])).toContain('Valid cloud-config');
    }
  });

  it('waits for the right bundle', async () => {
    const mounts = [{ hostPath: dir, nodePath: '/media/install', readOnly: true }];
    machine = await lab.add('solo', { hostname: 'localhost', mounts });
    followBoot(machine);
    await layIgnition(machine, readFileSync(join(dir, 'single-node.ign'), 'utf8'));
    await machine.sh('head -c 100000 /media/install/bundle.tar >/var/lib/slipway/bundle.tar');
    await expect.poll(() => bootJournal(machine), patiently).toContain('incomplete, or another bundle');
  });

  it('becomes a cluster that passes check', async () => {
    await machine.sh('ln -sf /media/install/bundle.tar /var/lib/slipway/bundle.tar');
    await expect.poll(() => bootJournal(machine), patiently).toMatch(/^(done$|error )/m);
    expect(await bootJournal(machine)).not.toContain('error [');
    await slipway('wait-for', 'bootstrap-complete');
    await slipway('wait-for', 'install-complete', '--stable-for', '1s');
    await slipway('check');
    const nodes = await user.run(['kubectl', '--dir', dir, '--', 'get', 'nodes', '--no-headers']);
    expect(nodes).toMatch(/^node-192-0-2-10 +Ready +control-plane .*\n$/);
  });

  it('keeps no plan, and has logged no secret', async () => {
    const { token } = JSON.parse(readFileSync(join(dir, 'assets/boot/token.json'), 'utf8'));
    expect((await machine.attempt(['test', '-e', '/var/lib/slipway/boot'])).code).toBe(1);
    const journal = await machine.run(['journalctl', '--output=cat', '--no-pager']);
    for (const secret of [token.split('.')[1], pullPassword, 'PRIVATE KEY']) expect(journal).not.toContain(secret);
  });

  it('is upgraded over SSH, under the checks', { timeout: 600_000 }, async () => {
    const result = JSON.parse(await slipway('upgrade', '--to', '1.34', '--output=json'));
    expect(result).toMatchObject({ outcome: 'upgraded', checks: { passed: true } });
    expect(await user.run(['kubectl', '--dir', dir, '--', 'get', 'nodes'])).toContain(`v${target}`);
  });
});
