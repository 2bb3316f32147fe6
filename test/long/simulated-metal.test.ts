// The rack's played firmware and installer against slipway's boot server, and the machines that they leave.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { rackForTests } from '../support/metal/for-tests.ts';
import { checkout, patiently } from '../support/user.ts';

const rack = await rackForTests({
  dhcpMs: 3000,
  hosts: [
    { name: 'uefi', bmc: 'ipmi', bootOrder: ['pxe', 'disk'] },
    { name: 'disc', flavour: 'idrac', disks: [{ content: 'old data' }, { serial: 'ROOT' }] },
    { name: 'bios', bmc: 'none', bootMode: 'Legacy', disks: [{ fault: 'I/O error' }] },
    { name: 'stranger', bmc: 'none', disks: [{ content: 'old data' }] },
  ],
});
const [uefi, disc, bios, stranger] = rack.hosts;
const documentOf = ({ name }) => ({
  userData: '#cloud-config\nruncmd: ["hostname >>/root/note"]\n',
  metaData: `instance-id: ${name}\nlocal-hostname: ${name}\n`,
});
const offerOf = (host, method) => ({ name: host.name, mac: host.mac, method, document: documentOf(host) });
const uplink = { match: { macaddress: disc.mac }, 'set-name': 'uplink', addresses: ['192.0.2.20/24'] };
const offers = [
  offerOf(uefi, 'pxe'),
  offerOf(bios, 'pxe'),
  {
    ...offerOf(disc, 'media'),
    hints: { serialNumber: 'ROOT' },
    address: { cidr: '192.0.2.20/24' },
    document: { ...documentOf(disc), networkConfig: JSON.stringify({ version: 2, ethernets: { uplink } }) },
  },
];
const options = { address: rack.operator.address, port: 8680, image: rack.osImage, pxeMacs: [uefi.mac, bios.mac] };
let server;
function learnt({ name }) {
  if (server.child.exitCode !== null) throw new Error(server.result.stderr);
  const lines = server.result.stdout.split('\n').slice(0, -1);
  return Object.assign({}, ...lines.map((line) => JSON.parse(line)).filter((line) => line.name === name));
}
const note = ({ machine }) => machine.attempt(['cat', '/root/note']).then(({ stdout }) => stdout);
const contents = ({ disks }) => disks.map(({ content }) => content);
const { env } = rack;

function ipmitool(words) {
  const { ip, username, password } = uefi.bmc;
  const command = [...rack.ipmitool, ...`-I lanplus -C 3 -H ${ip} -U ${username} -E chassis ${words}`.split(' ')];
  return rack.operator.run(command, { env: { ...env, IPMI_PASSWORD: password } });
}

function post(path, body) {
  const { url, username, password } = disc.bmc;
  const flags = ['-sSf', '--cacert', rack.caFile, '-u', `${username}:${password}`, '--json', JSON.stringify(body)];
  return rack.operator.run(['curl', ...flags, `${url}/redfish/v1/${path}`]);
}

test('hosts are installed by PXE and from virtual media, and run their boot documents', async () => {
  const program = ['run-bundled.sh', 'metal/offer-by-hand.ts'].map((path) => join(checkout, 'test/support', path));
  server = rack.operator.start([...program, JSON.stringify({ ...options, offers })], { env });
  for (const host of [uefi, disc, bios]) await expect.poll(() => learnt(host), patiently).toHaveProperty('isoUrl');
  await ipmitool('power on');
  await post('Managers/iDRAC.Embedded.1/VirtualMedia/CD/Actions/VirtualMedia.InsertMedia', {
    Image: learnt(disc).isoUrl,
  });
  disc.pressPower('cd');

  await Promise.all([uefi.settled(), disc.settled()]);
  expect([uefi.installs, disc.installs]).toEqual([1, 1]);
  expect(uefi.history).toContain('loads ipxe.efi');
  expect(contents(disc)).toEqual(['old data', 'the installed system']);
  for (const host of [uefi, disc]) {
    await expect.poll(() => note(host), patiently).toBe(`${host.name}\n`);
    expect(await host.machine.addresses()).toEqual([learnt(host).address]);
  }
  expect(learnt(disc).address).toBe('192.0.2.20');
});

test('a failing disk is reported, and a host that is not listed is left alone', async () => {
  for (const host of [bios, stranger]) host.pressPower('pxe');
  await Promise.all([bios.settled(), stranger.settled()]);
  expect(bios.history).toContain('loads undionly.kpxe');
  await expect.poll(() => learnt(bios).failure, patiently).toContain('I/O error');
  expect(stranger.history).toContain('no offer to boot');
  expect(contents(stranger)).toEqual(['old data']);
});

test('a system shuts down and reboots, by its BMC or by itself, and its disk stays', async () => {
  await ipmitool('power soft');
  await disc.machine.attempt(['systemctl', 'reboot']);
  await expect.poll(() => ipmitool('power status'), patiently).toBe('Chassis Power is off\n');
  await ipmitool('power on');
  await expect.poll(() => disc.history.filter((event) => event === 'reboots'), patiently).toHaveLength(2);
  for (const host of [uefi, disc]) {
    await expect.poll(host.machine.addresses, patiently).toEqual([learnt(host).address]);
    expect([await note(host), host.installs]).toEqual([`${host.name}\n`, 1]);
  }
  await disc.machine.attempt(['systemctl', 'poweroff']);
  await expect.poll(() => disc.isOn, patiently).toBe(false);
});
