// An install-config's hosts, with static addresses and Redfish: two boot from virtual media, and the spare by PXE.
import { copyFileSync, mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { installFolder } from '../support/install-config.ts';
import { rackForTests } from '../support/metal/for-tests.ts';
import { lifeOn, oldDisk, virtualAddress } from '../support/metal/life.ts';

const password = 'one for $all: "BMCs"';
const rack = await rackForTests({
  powerMs: 300,
  hosts: [
    { name: 'first', password, flavour: 'idrac', isOn: true, disks: [oldDisk, { gigabytes: 960 }] },
    {
      name: 'second',
      password,
      flavour: 'ilo',
      neverBoots: true,
      hearsButton: true,
      disks: [{ ...oldDisk, gigabytes: 960 }],
    },
    { name: 'spare', password, virtualMedia: false, disks: [{ gigabytes: 960 }] },
    { name: 'foreign', password, isOn: true, disks: [oldDisk] },
  ],
});
const [first, second] = rack.hosts;
const [user, successor] = [rack.newUser(), rack.newUser({ BMC_PASSWORD: password })];
const folder = join(user.folder, 'install');

function described(host, index) {
  const ipv4 = { enabled: true, address: [{ ip: `192.0.2.${10 + index}`, 'prefix-length': 24 }] };
  const route = { destination: '0.0.0.0/0', 'next-hop-address': '192.0.2.1', 'next-hop-interface': 'eno1' };
  return {
    ...host,
    role: index === 0 ? 'master' : 'worker',
    rootDeviceHints: { minSizeGigabytes: 500 },
    networkConfig: { interfaces: [{ name: 'eno1', type: 'ethernet', state: 'up', ipv4 }], routes: { config: [route] } },
  };
}

function configure(hosts) {
  const baremetal = {
    apiVIPs: [virtualAddress],
    ingressVIPs: ['192.0.2.201'],
    provisioningNetwork: 'Disabled',
    clusterOSImage: `${rack.osImage.url}?sha256=${rack.osImage.sha256}`,
    hosts: hosts.map(described),
  };
  const networking = { machineNetwork: [{ cidr: '192.0.2.0/24' }] };
  return ['--dir', installFolder(user, { baremetal }, 'example.test', { networking })];
}
rack.addNames({ 'api.demo.example.test': virtualAddress });
const life = lifeOn(rack, user, { configure, select: ['--dir', folder] });

test('a wrong password and an unreachable BMC are both named, and no host is touched', () =>
  life.expectRefusal(second));

test('the disks are listed, and without an answer none is erased', life.expectQuestion);

test('a host that never boots is named, and the other is installed all the same', async () => {
  const { code, stderr } = await life.create(['--yes', '--timeout', '45s']).ended;
  expect(stderr).toMatch(/second has not come up in 45 s: .*never reported.* Its disk is untouched\./);
  expect(code).toBe(4);
  expect(second).toMatchObject({ disks: [oldDisk], override: undefined, media: undefined });
  expect(first).toMatchObject({ installs: 1, runsSystem: true, disks: [oldDisk, { content: 'the installed system' }] });
  second.neverBoots = false;
});

life.createAndScale();

test('a node is replaced on the same host', async () => {
  await life.slipway('replace', 'node', 'second', '--yes', '--timeout', '4m');
  expect(rack.hosts.map(({ installs }) => installs)).toEqual([1, 2, 1, 0]);
  await life.expectNodes(first, second);
});

test('a delete from metadata.json alone knows its hosts by their greeting, and turns them off', async () => {
  life.expectNoPasswordShown();
  const remains = mkdtempSync(join(successor.folder, 'remains-'));
  copyFileSync(join(folder, 'metadata.json'), join(remains, 'metadata.json'));
  await life.succeed(life.start(['destroy', 'cluster', '--dir', remains, '--yes'], successor));
  expect(rack.hosts.map(({ isOn }) => isOn)).toEqual([false, false, false, true]);
  await life.slipway('destroy', 'cluster', '--yes');
  life.expectForeignUntouched();
});
