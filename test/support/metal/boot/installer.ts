// Plays the installer: the same calls and the same checks, but a disk is only a record.
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { isoFiles } from '../../qemu/iso-files.ts';
import { ask, download } from '../web.ts';
import { configure } from './dhcp.ts';
import { withCard } from './loaders.ts';

const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');
const fieldsOf = (lines) => Object.fromEntries(lines.map((line) => line.split(/=(.*)/)));
const textOf = (fields) =>
  Object.entries(fields)
    .map(([key, value]) => `${key}=${value}\n`)
    .join('');

function reportOf({ name, bytes, rotational, hctl, vendor, model, serial, wwn, labels = [] }) {
  const links = `/dev/disk/by-id/wwn-${wwn} /dev/disk/by-path/pci-0000:00:1f.2-scsi-${hctl}`;
  const kind = { sector: 512, rotational: Number(rotational), removable: 0, readonly: 0 };
  return textOf({
    name,
    bytes,
    ...kind,
    hctl,
    vendor,
    model,
    serial,
    wwn,
    wwnWithExtension: wwn,
    links,
    labels: labels.join(' '),
  });
}

async function takeAddress(card, host, given, { network, settings, signal }) {
  if (given['slipway.mac']?.toLowerCase() !== host.mac)
    throw new Error(`no card has the address ${given['slipway.mac']}`);
  if (given['slipway.vlan']) throw new Error('the simulated network has no VLANs');
  const address = given['slipway.ip']?.split('/')[0];
  if (!network.isSite) return address ?? network.leaseOf(host);
  if (!address) return (await configure(card, { mac: host.mac, patienceMs: settings.dhcpMs, signal })).address;
  await card.setAddress(address);
  return address;
}

/** Ends when the host is to reboot, and throws when the installer would stop and stay up. */
export function runInstaller(host, words, context) {
  const { network, signal, systems } = context;
  const given = fieldsOf(words);

  return withCard(network, host, async (card) => {
    const url = (path) => `${given['slipway.url']}/${path}`;
    /** Waits for a server that is away, as a download does not, though for seconds where the real one has minutes. */
    async function post(path, body) {
      for (let tries = 0; tries < 20; tries++) {
        const answer = await ask(card, url(path), { method: 'POST', body, signal }).catch(() => undefined);
        if (answer) return answer;
        await sleep(250, undefined, { signal });
      }
      return {};
    }
    const report = (fields) => post('report', textOf(fields));
    async function checked(path, digest) {
      const body = await download(card, url(path), { signal }).catch(() => undefined);
      signal.throwIfAborted();
      if (!body) throw new Error(`it could not fetch ${path}`);
      if (sha256(body) !== digest) throw new Error(`${path} arrived damaged`);
      return body;
    }

    async function write(order) {
      const disk = host.disks.find(({ name }) => name === order.disk);
      const seed = isoFiles(await checked('seed.iso', order.seed));
      const [userData, metaData, networkConfig] = ['user-data', 'meta-data', 'network-config'].map((name) =>
        seed.get(name)?.toString(),
      );
      await systems.erase(host, disk);
      // A test may hold it here, with its disk half written.
      if (host.whileWriting) await Promise.race([host.whileWriting(), once(signal, 'abort')]);
      await checked('image', order.sha256);
      if (disk.fault) throw new Error(`it could not write the image to /dev/${disk.name} (${disk.fault})`);
      await report({ stage: 'seeding' });
      await systems.install(host, disk, { userData, metaData, networkConfig });
    }

    host.address = await takeAddress(card, host, given, context);
    const started = await post('start', [textOf({ address: host.address }), ...host.disks.map(reportOf)].join('\n'));
    if (started.status !== 200) return host.note('is offered nothing');
    const order = fieldsOf(String(started.body).split('\n'));
    if (order.action !== 'install') throw new Error(order.reason);
    try {
      await write(order);
    } catch (error) {
      if (!signal.aborted) await report({ stage: 'failed', reason: error.message });
      throw error;
    }
    if ((await report({ stage: 'installed' })).status === 200) host.note('is taken for installed');
  });
}
