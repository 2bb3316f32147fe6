// Hosts that boot by PXE and take their addresses from DHCP: with OpenIPMI's simulator as their BMC, or with none.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { fetched } from '../support/cache.ts';
import { rackForTests } from '../support/metal/for-tests.ts';
import { lifeOn, oldDisk, virtualAddress } from '../support/metal/life.ts';

const [kubernetes] = await fetched('1.34');
const netbootsFirst = { bootOrder: ['pxe', 'disk'] };
const rack = await rackForTests({
  dhcpMs: 4000,
  hosts: [
    { name: 'first', bmc: 'ipmi', isOn: true, disks: [oldDisk], ...netbootsFirst },
    { name: 'second', bmc: 'none', bootMode: 'Legacy' },
    { name: 'spare', bmc: 'ipmi' },
    { name: 'foreign', bmc: 'none', disks: [oldDisk], ...netbootsFirst },
  ],
});
const [first, second, spare, foreign] = rack.hosts;
const user = rack.newUser();

function configure(hosts) {
  const config = {
    name: 'demo',
    kubernetes,
    provider: { baremetal: { osImage: rack.osImage, hosts } },
    networking: { apiServer: { virtualAddress } },
    pools: [{ name: 'worker', count: 1 }],
  };
  return ['-f', user.writeConfig(config)];
}
const life = lifeOn(rack, user, { configure, select: ['--name', 'demo'] });

test('a wrong password and an unreachable BMC are both named, and no host is touched', () =>
  life.expectRefusal(spare, ['--workers', '2']));

test('the disks are listed, and without an answer none is erased', life.expectQuestion);

life.createAndScale(async ({ result, ended }) => {
  const asked = expect.poll(() => result.stderr, { timeout: 120_000 }).toContain('second has no BMC, so start it');
  await Promise.race([asked, ended]);
  for (const host of [second, foreign]) host.pressPower('pxe');
});

test('a delete clears the hosts, and turns off those that have a BMC', async () => {
  life.expectNoPasswordShown();
  const hasKeys = ({ machine }) => existsSync(join(machine.root, 'etc/kubernetes/kubelet.conf'));
  expect([first, second, spare].map(hasKeys)).toEqual([true, true, false]);
  const { stderr } = await life.slipway('delete', 'cluster', '--yes');
  expect(stderr).toContain('second has no BMC, so it stays on');
  expect([first, second].map((host) => [host.isOn, hasKeys(host)])).toEqual([
    [false, false],
    [true, false],
  ]);
  expect(foreign.history).toContain('no offer to boot');
  life.expectForeignUntouched();
});
