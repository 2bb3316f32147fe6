// OpenIPMI's own simulator as a host's BMC. It listens on loopback, behind a relay that is the BMC's port.
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { checkout, start } from '../user.ts';
import { loopback } from './loopback.ts';
import { fetchPrograms, programs } from './programs.ts';

const targets = { pxe: 'pxe', cdrom: 'cd', default: 'disk', bios: 'setup' };
/** RMCP's presence ping. */
const ping = Buffer.from('0600ff06000011be80000000', 'hex');

function answer(host, line) {
  const [verb, name, value] = line.split(' ');
  if (line === 'get power') return `power:${Number(host.isOn)}`;
  if (line === 'get boot')
    return `boot:${Object.keys(targets).find((key) => targets[key] === host.override?.target) ?? 'none'}`;
  if (verb !== 'set') return 'refused';
  if (name === 'power') host.setPower(value === '1');
  // ipmi_sim does not pass on whether the choice is to last.
  else if (name === 'boot') host.setOverride(targets[value] && { target: targets[value], isOnce: true });
  else if (name === 'shutdown') host.shutDown();
  else if (name === 'reset' && host.isOn) host.restart();
  else return 'refused';
  return 'done';
}

/** A password there has at most 16 characters, and no space or quote. */
const configOf = ({ host, username, password, port, hookPort }) => `name "bmc"
set_working_mc 0x20
startlan 1
  addr 127.0.0.1 ${port}
  priv_limit admin
  allowed_auths_callback md5
  allowed_auths_user md5
  allowed_auths_operator md5
  allowed_auths_admin md5
  guid ${host.mac.replaceAll(':', '').padEnd(32, '0')}
endlan
chassis_control "${join(checkout, 'test/support/metal/chassis-hook.sh')} ${hookPort}"
user 2 true "${username}" "${password}" admin 10 md5
`;

const controller = `mc_setbmc 0x20
mc_add 0x20 0 no-device-sdrs 0x23 9 8 0x9f 0x1291 0xf02
mc_enable 0x20
`;

async function startSimulator(folder, options) {
  const probe = await loopback.bind('127.0.0.1', 0);
  const spare = await loopback.bind('127.0.0.1', 0);
  const { port } = spare.address();
  await once(spare.close(), 'close');
  mkdirSync(folder);
  writeFileSync(join(folder, 'lan.conf'), configOf({ ...options, port }));
  writeFileSync(join(folder, 'commands'), controller);
  const command = [join(programs, 'ipmi_sim'), '-n', '-p', '-c', 'lan.conf', '-f', 'commands', '-s', '.'];
  const simulator = start(['setpriv', '--pdeathsig', 'KILL', ...command], { cwd: folder });
  const pinging = setInterval(() => probe.send(ping, port, '127.0.0.1'), 20);
  const ended = await Promise.race([simulator.ended, once(probe, 'message').then(() => undefined)]);
  clearInterval(pinging);
  probe.close();
  if (ended) throw new Error(`ipmi_sim exited ${ended.code}: ${ended.stderr}${ended.stdout}`);
  return { ...simulator, port };
}

export async function startIpmi(host, { username, password, ip, network, folder }) {
  await fetchPrograms();
  const hook = await loopback.listen('127.0.0.1', 0);
  hook.on('connection', (socket) => {
    socket.on('error', () => {});
    createInterface({ input: socket }).once('line', (line) => socket.end(`${answer(host, line)}\n`));
  });
  const hookPort = hook.address().port;
  const simulator = await startSimulator(join(folder, `ipmi-${host.number}`), { host, username, password, hookPort });

  const front = await network.bind(ip, network.ports.ipmi);
  const { port } = front.address();
  const backs = new Map();
  let isSilent = false;
  const silence = (isOn) => {
    isSilent = isOn;
  };
  front.on('message', async (packet, from) => {
    if (isSilent) return;
    const client = `${from.address}:${from.port}`;
    const reply = (answer) => backs.size > 0 && front.send(answer, from.port, from.address, () => {});
    if (!backs.has(client))
      backs.set(
        client,
        loopback.bind('127.0.0.1', 0).then((back) => back.on('message', reply)),
      );
    (await backs.get(client)).send(packet, simulator.port, '127.0.0.1');
  });

  return {
    ...{ ip, port, username, password, address: `ipmi://${ip}${port === 623 ? '' : `:${port}`}` },
    unplug: () => silence(true),
    plugIn: () => silence(false),
    async stop() {
      const opened = [...backs.values()];
      backs.clear();
      for (const socket of [front, hook, ...(await Promise.all(opened))]) socket.close();
      simulator.child.kill('SIGKILL');
      await simulator.ended;
    },
  };
}
