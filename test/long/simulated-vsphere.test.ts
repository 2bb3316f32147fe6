// The simulated vCenter's VMs as real machines, made by hand.
import { expect, test } from 'vitest';
import { patiently } from '../support/user.ts';
import { cloudForTests } from '../support/vsphere/for-tests.ts';
import { clientOf, option, tag } from '../support/vsphere/samples.ts';

const cloud = await cloudForTests();
const { call, task, read, clone, login } = clientOf(cloud);
const { find } = cloud.byHand;
const guestinfo = (key, text) =>
  option(`guestinfo.${key}`, Buffer.from(text).toString('base64')) + option(`guestinfo.${key}.encoding`, 'base64');
const note = async (name) => (await cloud.vm(name).attempt(['cat', '/root/note'])).stdout;

async function start(name, network) {
  const path = `/DC0/vm/${name}`;
  await clone(name, tag('vAppConfigRemoved', true));
  const ethernets = { first: { match: { macaddress: (await find(path)).cards[0].mac }, ...network } };
  const metadata = JSON.stringify({ 'instance-id': name, 'local-hostname': name, network: { version: 2, ethernets } });
  const userdata = '#cloud-config\nruncmd: ["hostname >>/root/note"]\n';
  await task('ReconfigVM_Task', path, tag('spec', guestinfo('metadata', metadata), guestinfo('userdata', userdata)));
  await task('PowerOnVM_Task', path);
}

async function reported(name) {
  const answer = await read([await find(`/DC0/vm/${name}`)], 'guest.net');
  return [...new Set(answer.match(/192\.0\.2\.\d+/g))];
}

test('the operator reaches vCenter by its name, and must trust its CA', async () => {
  const fetch = ['curl', '-sS', `${cloud.url}/sdk/vimServiceVersions.xml`];
  expect((await cloud.operator.attempt(fetch)).stderr).toContain('certificate');
  expect(await cloud.operator.run([...fetch, '--cacert', cloud.trust(cloud.ca)])).toContain('urn:vim25');
});

test('VMs boot on their guestinfo, and report all their addresses', async () => {
  await login();
  cloud.neverBoot('stuck');
  await Promise.all([
    start('fixed', { addresses: ['192.0.2.20/24'] }),
    start('leased', { dhcp4: true }),
    start('stuck'),
  ]);
  await expect.poll(() => reported('fixed'), patiently).toEqual(['192.0.2.20']);
  await expect.poll(() => reported('leased'), patiently).toEqual(['192.0.2.100']);
  await expect.poll(() => note('leased'), patiently).toBe('leased\n');
  await cloud.vm('fixed').run(['ip', 'address', 'add', '192.0.2.200/32', 'dev', 'ens192']);
  await expect.poll(() => reported('fixed'), patiently).toEqual(['192.0.2.200', '192.0.2.20']);
  await cloud.operator.run(['ping', '-c1', '192.0.2.200']);
  expect(await find('/DC0/vm/stuck')).toMatchObject({ isOn: true, hasTools: false });
});

test('machines follow their VMs off, on and away', async () => {
  await call('ShutdownGuest', '/DC0/vm/leased');
  await task('PowerOffVM_Task', '/DC0/vm/fixed');
  await task('Destroy_Task', '/DC0/vm/fixed');
  await cloud.update();
  expect([cloud.vms(), await reported('leased')]).toEqual([[], []]);
  await task('PowerOnVM_Task', '/DC0/vm/leased');
  await expect.poll(() => reported('leased'), patiently).toEqual(['192.0.2.100']);
  expect(await note('leased')).toBe('leased\n');
});
