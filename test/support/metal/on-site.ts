// A rack at a simulated site: its BMCs are in the management network, and its hosts are machines on the link.
import { isIPv4 } from 'node:net';
import { quietTask } from '../../../src/base/events.ts';
import { settingsFrom } from '../../../src/base/settings.ts';
import { cachedIpmitool } from '../../../src/release/ipmitool.ts';
import { dnsmasqFolder } from '../qemu/tools.ts';
import { link, management } from '../site/addresses.ts';
import { startSite } from '../site/site.ts';
import { startRack } from './rack.ts';

const reaches = (address) => [link, management].some(({ prefix }) => address.startsWith(prefix)) && isIPv4(address);

const socketsOf = ({ open }) => ({
  reaches,
  listen: (address, port) => open('listen', address, port),
  bind: (address, port) => open('bind', address, port),
  connect: (address, port) => open('connect', address, port),
});

const networkOf = (site) => ({
  ...socketsOf(site.sockets),
  isSite: true,
  folder: site.lab.shared,
  ports: { redfish: 443, ipmi: 623 },
  async bmcAddress({ number }) {
    const address = management.prefix + (100 + number);
    await site.addAddress(address);
    return address;
  },
  async plug({ mac }) {
    const card = await site.plug({ mac });
    return { ...card, ...socketsOf(card.sockets) };
  },
});

/** Takes the options of `startRack`, and gives all that it and `startSite` do. With `onlyRecords` no system really runs. */
export async function startRackOnSite({ shares, onlyRecords, ...options }) {
  // The operator's machine has no ipmitool and no way out, so slipway must find it in its cache.
  await cachedIpmitool(settingsFrom({ SLIPWAY_OFFLINE: '' }), quietTask());
  const PATH = `${await dnsmasqFolder()}:/usr/local/bin:/usr/sbin:/usr/bin`;
  const site = await startSite({ shares });
  const rack = await startRack({ ...options, network: networkOf(site) });
  for (const host of onlyRecords ? [] : rack.hosts) {
    const otherLinks = [{ name: 'eno2', mac: host.spareMac }];
    host.machine = site.addMachine({ name: host.name, mac: host.mac, linkName: 'eno1', otherLinks });
  }
  site.trust(rack.ca);
  Object.assign(site.env, { PATH, SLIPWAY_INSTALLER: rack.env.SLIPWAY_INSTALLER });
  return {
    ...rack,
    ...site,
    evidence: async (lines) => `${rack.evidence(lines)}\n${await site.evidence(lines)}`,
    async stop() {
      await rack.stop();
      await site.stop();
    },
  };
}
