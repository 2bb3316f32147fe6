// The Redfish driver against simulated BMCs.
import { afterAll, beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { quietTask } from '../../src/base/events.ts';
import { driverOf, driverTests } from '../support/metal/driver.ts';
import { startRack } from '../support/metal/rack.ts';

const flavours = ['plain', 'idrac', 'ilo'];
const isoUrl = 'http://192.0.2.2/boot.iso';
const task = quietTask();
const hosts = [
  ...flavours.map((flavour) => ({ name: flavour, flavour, virtualMedia: false })),
  { name: 'bare', hasMediaSlots: false },
];
const rack = await startRack({ hosts: hosts.map((host) => ({ ...host, neverBoots: true })), pageSize: 1 });
afterAll(rack.stop);
beforeEach(() => rack.clearFaults());

const open = (...how) => driverOf(rack, ...how);
const withMedia = (name) => open(name, { address: rack.host(name).bmc.url.replace('https', 'redfish-virtualmedia') });
const check = async (...how) => (await open(...how)).check(task);

describe.each(flavours)('%s', (name) => driverTests(rack, name));

describe.each(flavours)('%s with virtual media', (name) => {
  test('finds the system, its ports and its drives, and changes nothing', async () => {
    const [host, writes] = [rack.host(name), rack.writes()];
    const { macs, drives } = await (await withMedia(name)).check(task);
    expect(macs).toEqual([host.spareMac, host.mac]);
    expect(drives).toMatchObject([{ bytes: 480e9, serial: host.disks[0].serial, rotational: false }]);
    expect(rack.writes()).toEqual(writes);
    expect(rack.openSessions()).toBe(0);
  });

  test('replaces what is inserted, though an answer is lost and another is busy', async () => {
    const [host, bmc] = [rack.host(name), await withMedia(name)];
    host.media = 'http://127.0.0.1:1/old.iso';
    rack.fail({ host: name, path: /InsertMedia/, times: 1, afterEffect: true, hangUp: true });
    rack.fail({ host: name, method: 'PATCH', status: 503, times: 1 });
    await bmc.bootOnce({ isoUrl, isUefi: false }, task);
    expect(host).toMatchObject({ media: isoUrl, override: { target: 'cd', isOnce: true }, bootMode: 'Legacy' });
    await bmc.bootNormally(task);
    expect(host).toMatchObject({ media: undefined, override: undefined });
  });
});

test('a disc that shows late is still ejected', async () => {
  const [host, bmc] = [rack.host('plain'), await withMedia('plain')];
  rack.settings.lateReads = 1;
  onTestFinished(() => void Object.assign(rack.settings, { lateReads: 0 }));
  await bmc.bootOnce({ isoUrl, isUefi: true }, task);
  await bmc.power(task);
  await bmc.bootNormally(task);
  expect(host.media).toBeUndefined();
});

test('a certificate is verified unless the config says not to', async () => {
  const env = { NODE_EXTRA_CA_CERTS: '' };
  const { length } = rack.requests;
  await expect(check('plain', {}, env)).rejects.toMatchObject({ code: 'bmc-not-trusted' });
  expect(rack.requests).toHaveLength(length);
  await check('plain', { caFile: rack.caFile }, env);
  await check('plain', { disableCertificateVerification: true }, env);
});

test('a Redfish BMC that cannot serve says why', async () => {
  await expect(check('bare')).rejects.toThrow(/BMC of bare .* has no virtual CD drive/);
  const address = `${rack.host('plain').bmc.address}0`;
  await expect(check('plain', { address })).rejects.toThrow(
    /has no system .*10\. It lists \/redfish\/v1\/Systems\/1\./,
  );
  await rack.host('bare').bmc.unplug();
  await expect(check('bare')).rejects.toMatchObject({ code: 'bmc-unreachable' });
});
