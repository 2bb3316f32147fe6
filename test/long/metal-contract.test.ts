// The hosts really fetch what slipway serves, by PXE and from virtual media, but their systems are only records.
import { cloudCommands } from '../support/contract/cloud-commands.ts';
import { providerContract } from '../support/contract/suite.ts';
import { startRackOnSite } from '../support/metal/on-site.ts';

const nodes = [
  { name: 'dell', flavour: 'idrac' },
  { name: 'hpe', flavour: 'ilo' },
  { name: 'netbooted', virtualMedia: false, bootMode: 'Legacy' },
  { name: 'old', bmc: 'ipmi' },
].map((host) => ({ ...host, hearsButton: true }));
const inUse = { isOn: true, disks: [{ content: "somebody's data" }] };
let rack;
let kills = 0;
/** By host, how long its history was when it was last found released. */
const released = new Map();

const isNode = (host) => nodes.some(({ name }) => name === host.name);

/** A delete turns a host off, and leaves the system on its disk. Until then a finished host must not be erased again. */
async function inventory() {
  await Promise.all(rack.hosts.map((host) => host.settled()));
  return rack.hosts.flatMap((host) => {
    const { name, isOn, runsSystem, override, media, disks, history } = host;
    if (history.at(-1) === 'shut down') released.set(name, history.length);
    const sinceRelease = history.slice(released.get(name)).join('; ');
    const facts = [
      isOn && `runs ${runsSystem ? disks[0].content : 'nothing'}`,
      override && `will boot from ${override.target}`,
      media && 'has a disc',
      /is taken for installed.*erase/.test(sinceRelease) && 'was installed twice',
      !isNode(host) && `has seen ${history.length} events`,
    ];
    return facts.filter(Boolean).map((fact) => `${name} ${fact}`);
  });
}

const turnOff = (name) => () => {
  rack.host(name).cutPower();
  return name;
};

providerContract('baremetal', {
  async start() {
    const hosts = [...nodes, { name: 'spare', ...inUse }, { name: 'foreign', ...inUse }];
    rack = await startRackOnSite({ hosts, onlyRecords: true, pageSize: 1 });
    const entries = rack.entries([...nodes.map(({ name }) => name), 'spare']);
    const config = {
      name: 'demo',
      provider: { baremetal: { osImage: rack.osImage, hosts: entries } },
      networking: { apiServer: { virtualAddress: '192.0.2.200' } },
      pools: [{ name: 'worker', count: 3 }],
    };
    return { config, env: rack.env };
  },
  commands: (site) => cloudCommands(site, rack.operator.start),
  stop: () => rack.stop(),
  inventory,
  writes: () => rack.writes(),
  /** An install that is cut short begins again, so each run must get further than the last. */
  async nextWrite() {
    const first = rack.writes().length;
    const allowed = 1 + 3 * kills++;
    const isDue = (writes) => writes.length >= allowed || writes.some((line) => line.endsWith('shut down'));
    while (!isDue(rack.writes().slice(first))) await rack.nextWrite();
  },
  drifts: { 'a host with Redfish is turned off': turnOff('hpe'), 'a host with IPMI is turned off': turnOff('old') },
  throttle: (isOn) => rack.failEvery(isOn ? 7 : 0),
  injected: () => rack.injected(),
  lag: (isOn) => Object.assign(rack.settings, { powerMs: isOn ? 300 : 0, lateReads: isOn ? 1 : 0 }),
});
