// The hosts really fetch what slipway serves, by PXE and from virtual media, but their systems are only records.
import { cloudCommands } from '../support/contract/cloud-commands.ts';
import { providerContract } from '../support/contract/suite.ts';
import { startRackOnSite } from '../support/metal/on-site.ts';

const nodes = [
  { name: 'dell', flavour: 'idrac' },
  { name: 'hpe', flavour: 'ilo' },
  { name: 'netbooted', virtualMedia: false, bootMode: 'Legacy' },
  { name: 'old', bmc: 'ipmi' },
];
const inUse = { isOn: true, disks: [{ content: "somebody's data" }] };
let rack;
let kills = 0;

const isNode = (host) => nodes.some(({ name }) => name === host.name);
const count = ({ history }, pattern) => history.filter((event) => pattern.test(event)).length;

/** A delete turns a host off, and leaves the system on its disk. Until then a host must have been installed only once. */
function inventory() {
  return rack.hosts.flatMap((host) => {
    const { name, isOn, willBeOn = isOn, override, media, disks, history } = host;
    const sinceRelease = { history: history.slice(history.lastIndexOf('shut down') + 1) };
    return [
      ...(willBeOn ? [`${name} is on`] : []),
      ...(override ? [`${name} will boot from ${override.target}`] : []),
      ...(media ? [`${name} has a disc`] : []),
      ...Array(count(sinceRelease, /^reboots$/)).fill(`${name} has left the installer`),
      ...(isNode(host) ? [] : [`${name} holds ${disks[0].content}, after ${history.length} events`]),
    ];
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
