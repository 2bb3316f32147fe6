// The data centre that the simulators of vSphere and of bare metal stand in.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, test } from 'vitest';
import { forTests } from '../support/cloud/for-tests.ts';
import { startSite } from '../support/site/site.ts';
import { patiently, run } from '../support/user.ts';

const site = forTests(await startSite());
const fixed = site.addMachine({ name: 'fixed', mac: '52:54:00:00:00:01', linkName: 'eno1' });
const leased = site.addMachine({ name: 'leased', mac: '52:54:00:00:00:02' });
const ping = async (address) => (await site.operator.attempt(['ping', '-c1', '-W1', address])).code === 0;
const note = (machine) => machine.attempt(['cat', '/root/note']).then(({ stdout }) => stdout);

test('machines take their addresses from their network config, or from DHCP, and apply their user data', async () => {
  await expect(fixed.powerOn()).rejects.toThrow('nothing on its disk');
  const uplink = { match: { macaddress: fixed.mac }, 'set-name': 'uplink', addresses: ['192.0.2.20/24'] };
  await fixed.install({
    userData: '#cloud-config\nruncmd: ["hostname >>/root/note"]\n',
    metaData: 'instance-id: one\nlocal-hostname: first\n',
    networkConfig: JSON.stringify({
      version: 2,
      ethernets: { uplink: { ...uplink, routes: [{ to: '0.0.0.0/0', via: '192.0.2.1' }] } },
    }),
  });
  await leased.install({});
  await Promise.all([fixed.powerOn(), leased.powerOn()]);
  await expect.poll(() => note(fixed), patiently).toBe('first\n');
  expect(await fixed.addresses()).toEqual(['192.0.2.20']);
  await expect.poll(leased.addresses, patiently).toEqual(['192.0.2.100']);
  expect([...site.dhcp.leases]).toEqual([[leased.mac, '192.0.2.100']]);
  expect([await ping('192.0.2.20'), await ping('192.0.2.100')]).toEqual([true, true]);
});

test('a server in the management network is reached by its name', async () => {
  const server = createServer((request, response) => response.end(request.socket.remoteAddress));
  await site.serve(server, { address: '198.51.100.7', port: 80 });
  site.addNames({ 'bmc.site.test': '198.51.100.7' });
  expect(await site.operator.run(['curl', '-sS', 'bmc.site.test'])).toBe('192.0.2.2');
  expect(await fixed.run(['curl', '-sS', 'bmc.site.test'])).toBe('192.0.2.20');
});

test('a bare card broadcasts with no address, and fetches with one', async () => {
  site.dhcp.reserve('52:54:00:00:00:03', '192.0.2.30');
  const card = await site.plug({ mac: '52:54:00:00:00:03' });
  const socket = await card.sockets.open('bind', '0.0.0.0', 68);
  socket.setBroadcast(true);
  const discover = Buffer.alloc(244);
  discover.set([1, 1, 6]);
  discover.write('525400000003', 28, 'hex');
  discover.set([99, 130, 83, 99, 53, 1, 1, 255], 236);
  socket.send(discover, 67, '255.255.255.255');
  const [offer] = await once(socket, 'message');
  socket.close();
  expect(offer.subarray(16, 20).join('.')).toBe('192.0.2.30');
  await card.setAddress('192.0.2.30');
  expect(await run([...card.inNetwork, 'curl', '-sS', '198.51.100.7'])).toBe('192.0.2.30');
  expect((await card.sockets.request({ host: '198.51.100.7', port: 80 })).text).toBe('192.0.2.30');
  await card.unplug();
  expect(await ping('192.0.2.30')).toBe(false);
});

test('a disk outlives the power, but not a wipe', async () => {
  await Promise.all([fixed.powerOff(), leased.kill()]);
  expect([site.machines(), await ping('192.0.2.20')]).toEqual([[], false]);
  await Promise.all([fixed.powerOn(), leased.powerOn()]);
  await expect.poll(fixed.addresses, patiently).toEqual(['192.0.2.20']);
  await expect.poll(leased.addresses, patiently).toEqual(['192.0.2.100']);
  expect(await note(fixed)).toBe('first\n');
  await fixed.install({});
  await fixed.powerOn();
  await expect.poll(fixed.addresses, patiently).toEqual(['192.0.2.101']);
  expect(await note(fixed)).toBe('');
  await fixed.remove();
  expect(site.machines()).toEqual([leased]);
});
