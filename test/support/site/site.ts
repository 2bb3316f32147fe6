// A simulated data centre: one link with no way out, on which are the operator's machine, a DHCP server and machines.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { platformAddress } from '../cloud/addresses.ts';
import { serveNames } from '../cloud/resolver.ts';
import { openSockets } from '../cloud/sockets.ts';
import { startLab } from '../lab.ts';
import { newUser, run } from '../user.ts';
import { link, management } from './addresses.ts';
import { plugCard } from './card.ts';
import { serveDhcp } from './dhcp.ts';
import { machineIn } from './machine.ts';

/** The operator's machine sees `shares`, folders of this machine. */
export async function startSite({ shares = [] } = {}) {
  const lab = await startLab({ shares });
  const inRouter = (command) => run([...lab.router.inside, ...command]);
  await inRouter(['ip', 'route', 'add', '255.255.255.255', 'dev', link.bridge]);
  const sockets = openSockets(lab.router, {});
  const [dhcpSocket, resolver] = await Promise.all([
    sockets.open('bind', '0.0.0.0', 67),
    sockets.open('bind', platformAddress, 53),
  ]);
  const records = [];
  serveNames(() => ({ zones: [{ name: '', records }], ports: [] }), resolver, { operatorInside: true });
  const toClose = new Set([dhcpSocket, resolver, sockets]);
  const machines = new Set();
  const env = { SLIPWAY_OFFLINE: undefined, SLIPWAY_PROVIDER: undefined };
  const running = () => [...machines].filter(({ isOn }) => isOn);

  async function addAddress(address) {
    const network = [link, management].find(({ prefix }) => address.startsWith(prefix));
    if (!network) throw new Error(`${address} is in neither ${link.subnet} nor ${management.subnet}.`);
    await inRouter(['ip', 'address', 'replace', `${address}/24`, 'dev', network.bridge]);
  }

  return {
    ...{ lab, env, sockets },
    operator: lab.operator,
    dhcp: serveDhcp(dhcpSocket),
    /** What to put before a program of this machine to run it in the router's network. */
    inNetwork: lab.router.inNetwork,
    /** Gives the router one more address, on the link or in the management network. */
    addAddress,
    /** Has a server of this process answer at such an address. */
    async serve(server, { address = link.gateway, port }) {
      await addAddress(address);
      const front = await sockets.open('listen', address, port);
      toClose.add(front.on('connection', (socket) => server.emit('connection', socket)));
      return { close: () => toClose.delete(front) && front.close() };
    },
    /** Has the site's resolver know `{ name: address }`. It knows no other name. */
    addNames(addresses) {
      records.unshift(...Object.entries(addresses).map(([name, address]) => ({ name, addresses: [address] })));
    },
    /** One that is off, and has an empty disk. For the options, see machine.ts. */
    addMachine(options) {
      const machine = machineIn(lab, options, () => machines.delete(machine));
      machines.add(machine);
      return machine;
    },
    /** Those that are on. */
    machines: running,
    /** A network card on the link with no machine behind it, for what a firmware does. */
    async plug(options) {
      const card = await plugCard(lab.router, options);
      toClose.add(card.sockets);
      return card;
    },
    /** Makes users trust a CA, and gives its file. */
    trust(pem) {
      env.NODE_EXTRA_CA_CERTS = join(lab.shared, 'site-ca.pem');
      writeFileSync(env.NODE_EXTRA_CA_CERTS, pem, { flag: 'a' });
      return env.NODE_EXTRA_CA_CERTS;
    },
    /** Somebody on the operator's machine. Call it after `afterAll(site.stop)`. */
    newUser: (more = {}) => newUser({ host: lab.operator, env: { ...env, ...more } }),
    /** For a failure's message: each machine's addresses and last words. */
    async evidence(lines = 40) {
      const logs = `ip -br address; cloud-init status --long; journalctl --no-pager -n ${lines} | cut -c-300`;
      const parts = [];
      for (const one of running()) parts.push(`== ${one.name}`, (await one.attempt(['sh', '-c', logs])).stdout);
      return parts.join('\n');
    },
    async stop() {
      for (const one of toClose) one.close();
      toClose.clear();
      await lab.stop();
    },
  };
}
