// The simulated BMCs, driven by clients that others wrote.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { fetchPrograms } from '../support/metal/programs.ts';
import { startRack } from '../support/metal/rack.ts';
import { attempt, checkout, run } from '../support/user.ts';

await fetchPrograms();
const flavours = ['plain', 'idrac', 'ilo'];
const rack = await startRack({
  hosts: [
    { name: 'ipmi', bmc: 'ipmi' },
    ...flavours.map((flavour) => ({ name: `sushy-${flavour}`, flavour, disks: [{}, { gigabytes: 960 }] })),
    ...flavours.map((flavour) => ({ name: `tool-${flavour}`, flavour })),
  ],
});
const images = createServer((request, response) =>
  response.writeHead(request.headers.range ? 206 : 200, { 'content-length': 2048 }).end(Buffer.alloc(2048)),
);
await once(images.listen(0, '127.0.0.1'), 'listening');
const image = `http://127.0.0.1:${images.address().port}/empty.iso`;
afterAll(() => Promise.all([rack.stop(), images.close()]));
const orders = (host) => rack.writes().flatMap((line) => line.split(`${host.name}: `).slice(1));

describe('ipmitool', () => {
  const host = rack.host('ipmi');
  const { ip, port, username, password } = host.bmc;
  const ipmitool = (words, IPMI_PASSWORD = password) =>
    attempt(['ipmitool', ...`-I lanplus -C 3 -N 1 -R 1 -H ${ip} -p ${port} -U ${username} -E ${words}`.split(' ')], {
      env: { ...rack.env, IPMI_PASSWORD },
    });
  const said = async (words) => (await ipmitool(words)).stdout;

  test('boots a host once from the network', async () => {
    expect(await said('chassis power status')).toBe('Chassis Power is off\n');
    expect(await said('chassis bootdev pxe')).toBe('Set Boot Device to pxe\n');
    expect(await said('chassis bootparam get 5')).toContain('Force PXE');
    await said('chassis power on');
    expect(await said('chassis power status')).toBe('Chassis Power is on\n');
    expect(await said('chassis bootparam get 5')).toContain('No override');
    await said('chassis power off');
    expect(orders(host)).toEqual(['boot once from pxe', 'power on', 'power off']);
    expect(host.history).toContain('boot from pxe');
  });

  test('changes nothing with a wrong password, or while the BMC is unplugged', async () => {
    expect((await ipmitool('chassis power on', 'wrong')).code).toBe(1);
    host.bmc.unplug();
    expect((await ipmitool('chassis power on')).code).toBe(1);
    host.bmc.plugIn();
    expect(await said('chassis power status')).toBe('Chassis Power is off\n');
  });
});

describe.each(flavours)('Redfish as %s', (flavour) => {
  const bootedOnce = [`insert ${image}`, 'boot once from cd', 'power on', 'eject', 'power off'];

  test('sushy reads its hardware, and boots it once from virtual media', async () => {
    const host = rack.host(`sushy-${flavour}`);
    const { url, username, password } = host.bmc;
    const script = join(checkout, 'test/support/metal/drive-with-sushy.py');
    const env = { ...rack.env, BMC_USER: username, BMC_PASSWORD: password };
    expect(JSON.parse(await run(['python', script, url, rack.caFile, image], { env }))).toEqual({
      macs: [host.spareMac, host.mac],
      disks: host.disks.map(({ serial, bytes }) => [serial, bytes]),
      before: ['Off', 'Disabled', null],
      prepared: ['Off', 'Once', image],
      started: ['On', 'Disabled', image],
      after: ['Off', 'Disabled', null],
    });
    expect(orders(host)).toEqual(bootedOnce);
    expect(rack.openSessions()).toBe(0);
  });

  test("DMTF's redfishtool sets its boot device and its power", async () => {
    const host = rack.host(`tool-${flavour}`);
    const { ip, port, username, password } = host.bmc;
    const command = (words, secret = password) => [
      ...['redfishtool', '-r', `${ip}:${port}`, '-S', 'Always', '-u', username, '-p', secret],
      ...words.split(' '),
    ];
    const options = { env: rack.env };
    expect((await attempt(command('Systems -1 reset On', 'wrong'), options)).stderr).toContain('401');
    await run(command('Systems -1 setBootOverride Once Pxe'), options);
    await run(command('-A Session Systems -1 reset On'), options);
    expect(JSON.parse(await run(command('Systems -1 get -P PowerState'), options))).toEqual({ PowerState: 'On' });
    expect(orders(host)).toEqual(['boot once from pxe', 'power on']);
    expect(rack.openSessions()).toBe(0);
  });
});
