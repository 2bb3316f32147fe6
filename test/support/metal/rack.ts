// A simulated rack. By itself it is on loopback and its systems are records; on-site.ts makes them real.
import { randomBytes } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { makeAuthority } from '../../../src/assets/x509.ts';
import { standInInstaller } from '../qemu/stand-in.ts';
import { openFirmware } from './boot/firmware.ts';
import { newHost } from './host.ts';
import { startIpmi } from './ipmi.ts';
import { loopback } from './loopback.ts';
import { programs } from './programs.ts';
import { openFaults, startRedfish } from './redfish/server.ts';

const starters = { redfish: startRedfish, ipmi: startIpmi, none: () => undefined };

function entryOf({ name, mac, bmc }) {
  const { address, username, password } = bmc ?? {};
  return { name, bootMACAddress: mac, ...(bmc && { bmc: { address, username, password } }) };
}

/**
 * Each of `hosts` has a `name`, and may have `bmc` (redfish, ipmi or none), `flavour`, `virtualMedia` (false for an
 * address that means PXE), `hasMediaSlots`, `password`, `mac`, `isOn`, `bootMode`, `bootOrder`, `neverBoots`,
 * `hearsButton` and `disks`. A disk's `fault` is what writing to it fails with.
 */
export async function startRack({ hosts: wanted, network = loopback, ...given }) {
  const settings = { powerMs: 0, lateReads: 0, pageSize: 50, dhcpMs: 10_000, ...given };
  const folder = mkdtempSync(join(network.folder ?? tmpdir(), 'slipway-rack-'));
  const authority = await makeAuthority('Simulated BMCs');
  const caFile = join(folder, 'ca.pem');
  writeFileSync(caFile, authority.certPem);
  const [faults, requests, writes, events] = [openFaults(), [], [], new EventEmitter().setMaxListeners(0)];
  const firmware = openFirmware(network, settings);
  const onWrite = (line) => events.emit('write', writes.push(line));

  const standIn = standInInstaller(folder);

  const hosts = [];
  for (const { bmc = 'redfish', password = `pw-${randomBytes(5).toString('hex')}$:&`, ...options } of wanted) {
    const host = newHost(options, hosts.length + 1, { settings, firmware, onWrite });
    const ip = await network.bmcAddress(host);
    const shared = { network, folder, authority, settings, faults, requests };
    hosts.push(
      Object.assign(host, { bmc: await starters[bmc](host, { ...shared, ip, username: 'operator', password }) }),
    );
  }
  const named = (name) => hosts.find((host) => host.name === name);

  return {
    ...{ hosts, host: named, settings, requests, ...faults, ca: authority.certPem, caFile },
    env: { PATH: `${programs}:${process.env.PATH}`, NODE_EXTRA_CA_CERTS: caFile, ...standIn.env },
    /** For a config. No host runs it, or the installer that `env` names. */
    osImage: standIn.osImage,
    /** As a config's `hosts` lists them. */
    entries: (names) => (names?.map(named) ?? hosts).map(entryOf),
    writes: () => [...writes],
    nextWrite: () => once(events, 'write'),
    injected: () => requests.filter(({ injected }) => injected).length,
    openSessions: () => hosts.reduce((sum, { bmc }) => sum + (bmc?.sessions?.size ?? 0), 0),
    /** What the BMCs refused, and what each host went through. */
    evidence(lines = 40) {
      const refused = requests.filter(({ error, injected }) => error && !injected).slice(-lines);
      return [
        ...refused.map(({ host, method, path, status, error }) => `${host}: ${method} ${path}: ${status} ${error}`),
        ...hosts.map(({ name, history }) => `${name}: ${history.slice(-lines).join('; ')}`),
      ].join('\n');
    },
    async stop() {
      await Promise.all(hosts.flatMap((host) => [host.bmc?.stop(), host.stop()]));
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
