// A server on the site's link. It boots with its link down, and has only the address that its own cloud-init gives it.
import { setTimeout as sleep } from 'node:timers/promises';
import { commandsOn } from '../test-host.ts';

const seed = '/var/lib/cloud/seed/nocloud';
const system = {
  // In place of the lab's, which keeps cloud-init off the network. Other data sources would probe metadata addresses.
  '/etc/cloud/cloud.cfg.d/99-lab.cfg': JSON.stringify({
    datasource_list: ['NoCloud'],
    system_info: { network: { renderers: ['networkd'] } },
    ssh_deletekeys: false,
    ssh_genkeytypes: ['ed25519'],
    locale: false,
  }),
  '/etc/systemd/system/cloud-init.service.d/site.conf': '[Unit]\nWants=systemd-networkd-wait-online.service\n',
  // By this it knows that there is no udev to wait for.
  '/etc/systemd/system/systemd-networkd.service.d/site.conf': '[Service]\nReadOnlyPaths=/sys\n',
  // The lab's image has had no install script to write it.
  '/etc/ca-certificates.conf': '',
};
const nowhere = commandsOn({ entrance: ['false'] });
let count = 0;

/** `otherLinks` are more cards, each `{ name, mac }`, whose cables lead nowhere. */
export function machineIn(lab, { name, mac, linkName = 'eth0', otherLinks = [] }, forget) {
  const links = [
    'link set lo up',
    `link set eth0 name ${linkName}`,
    ...otherLinks.map((one) => `link add name ${one.name} address ${one.mac} type bridge`),
  ];
  let id;
  let disk;
  let booted;
  let last = Promise.resolve();
  const inTurn =
    (work) =>
    (...args) => {
      const done = last.then(() => work(...args));
      last = done.catch(() => {});
      return done;
    };
  const passOn =
    (method) =>
    (...args) =>
      (booted ?? nowhere)[method](...args);

  async function kill() {
    if (machine.isOn) await booted.kill();
    machine.isOn = false;
  }
  async function wipe() {
    if (booted) await lab.remove(booted);
    [booted, disk] = [];
    Object.assign(machine, { isOn: false, isInstalled: false, root: undefined });
  }

  const machine = {
    ...{ name, mac, isOn: false, isInstalled: false },
    ...Object.fromEntries(Object.keys(nowhere).map((method) => [method, passOn(method)])),
    sh: (script, options) => machine.run(['sh', '-ec', script], options),
    /** False also once it has ended itself, as a `reboot` from inside does. `powerOn` then boots it again. */
    isRunning: async () => machine.isOn && booted.isRunning(),
    /** Wipes its disk and puts Debian there, with this seed for cloud-init and any other `files`, by path. */
    install: inTurn(async ({ userData = '', metaData = 'instance-id: installed\n', networkConfig, files }) => {
      await wipe();
      id = `site${++count}`;
      const all = { ...system, [`${seed}/user-data`]: userData, [`${seed}/meta-data`]: metaData, ...files };
      if (networkConfig) all[`${seed}/network-config`] = networkConfig;
      disk = Object.fromEntries(
        Object.entries(all).map(([path, data]) => [path, Buffer.from(data).toString('base64')]),
      );
      machine.isInstalled = true;
    }),
    /** Returns as the boot begins. */
    powerOn: inTurn(async () => {
      if (!disk) throw new Error(`${name} has nothing on its disk.`);
      if (await machine.isRunning()) return;
      await kill();
      const options = { hostname: 'debian', mac, port: id, links: `${links.join('\n')}\n`, files: disk, cloudInit: '' };
      if (booted) await booted.powerOn();
      else booted = await lab.addStranger(id, options);
      Object.assign(machine, { isOn: true, root: booted.root });
    }),
    /** As its power button does: the system shuts down. */
    powerOff: inTurn(async () => {
      if (await machine.isRunning()) await booted.attempt(['kill', '-s', 'RTMIN+4', '1']);
      while (await machine.isRunning()) await sleep(100);
      await kill();
    }),
    /** As if its power were cut. Its disk stays. */
    kill: inTurn(kill),
    wipe: inTurn(wipe),
    remove: inTurn(() => wipe().then(forget)),
    /** Its links as `{ name, mac, addresses: [{ address, prefix }] }`, the loopback aside. None while it is off. */
    async links() {
      const { code, stdout } = await machine.attempt(['ip', '-json', 'address']);
      const addressOf = ({ local, prefixlen }) => ({ address: local, prefix: prefixlen });
      return (code === 0 ? JSON.parse(stdout) : [])
        .filter(({ ifname }) => ifname !== 'lo')
        .map((one) => ({ name: one.ifname, mac: one.address, addresses: one.addr_info.map(addressOf) }));
    },
    /** Its IPv4 addresses on the site's link, virtual ones too. */
    async addresses() {
      const own = (await machine.links()).find((one) => one.mac === mac.toLowerCase());
      return (own?.addresses ?? []).map(({ address }) => address).filter((address) => !address.includes(':'));
    },
  };
  return machine;
}
