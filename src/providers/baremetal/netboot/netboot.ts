import { createHmac, randomBytes } from 'node:crypto';
import { isIPv4 } from 'node:net';
import { SlipwayError } from '../../../base/errors.ts';
import type { Task } from '../../../base/events.ts';
import type { Command } from '../../../base/process.ts';
import { findDnsmasq, obtainInstaller } from '../../../release/installer/installer.ts';
import { bootFiles, installerPieces, normalMac, seedOf } from './boot-files.ts';
import type { HostOffer, Netboot, NetbootOptions, Offer } from './offer.ts';
import { OfferedHost } from './offered-host.ts';
import { obtainImage, type VerifiedImage } from './os-image.ts';
import { checkPxePorts, foreignAddress } from './ports.ts';
import { linkOf, type Pxe, startPxe } from './pxe.ts';
import { startServer } from './server.ts';

export { addressTowards } from './ports.ts';

interface Supplies {
  installer: string;
  image: VerifiedImage;
  dnsmasq: Command | undefined;
}

const mostStrangers = 20;

/** Fails with what would keep `openNetboot` from serving. It changes nothing but the cache. */
export async function checkNetboot(options: NetbootOptions, task: Task): Promise<void> {
  await gather(options, task);
}

/** Serves the hosts that are offered, and no others, until it is closed or this process ends. */
export async function openNetboot(options: NetbootOptions, task: Task): Promise<Netboot> {
  const { installer, image, dnsmasq } = await gather(options, task);
  const pieces = await installerPieces(installer);
  const pxeMacs = options.pxeMacs.map(normalMac);
  const secret = options.secret ?? randomBytes(32);
  const tokenOf = (mac: string): string => createHmac('sha256', secret).update(mac).digest('hex').slice(0, 32);
  const offers = new Map<string, OfferedHost>();
  const strangers = new Set<string>();
  const openPxeOffers = (): OfferedHost[] =>
    [...offers.values()].filter((one) => one.isOpen && one.host.method === 'pxe');

  const server = await startServer(options.address, options.port, (token) => offers.get(token));
  const urlOf = (mac: string): string => `${server.origin}/${tokenOf(mac)}`;
  const onAsked = (mac: string): void => {
    if (pxeMacs.includes(mac)) offers.get(tokenOf(mac))?.reach('asked');
    else if (strangers.size < mostStrangers) strangers.add(mac);
  };
  const onDeath = (error: SlipwayError): void => {
    for (const one of openPxeOffers()) if (['offered', 'asked'].includes(one.stage())) one.fail(error);
  };
  let pxe: Pxe | undefined;
  try {
    const scripts = new Map(pxeMacs.map((mac) => [mac, `${urlOf(mac)}/boot.ipxe`]));
    pxe =
      dnsmasq && (await startPxe({ dnsmasq, installer, address: options.address, scripts, onAsked, onDeath }, task));
  } catch (error) {
    await server.close();
    throw error;
  }
  const tellPxe = async (): Promise<void> => pxe?.answer(openPxeOffers().map(({ host }) => host.mac));

  async function offer(given: HostOffer): Promise<Offer> {
    const host = { ...given, mac: normalMac(given.mac) };
    const isPxe = host.method === 'pxe';
    if (isPxe && !pxeMacs.includes(host.mac)) throw new Error(`${host.name} is not among the hosts that boot by PXE.`);
    const url = urlOf(host.mac);
    const [files, seed] = [bootFiles(host, url, pieces), await seedOf(host.document)];
    const rival = offers.get(tokenOf(host.mac));
    if (rival?.isOpen) {
      const message = `The hosts ${rival.host.name} and ${host.name} both have the MAC address ${host.mac}.`;
      throw new SlipwayError('invalid-boot-address', message, { kind: 'config' });
    }
    // Its files are gone at once, so a late word to dnsmasq does no harm.
    const onEnd = (): void => void (isPxe && tellPxe().catch(() => {}));
    const offered = new OfferedHost(host, { url, files, image, seed, strangers, onEnd });
    offers.set(tokenOf(host.mac), offered);
    try {
      if (isPxe) await tellPxe();
    } catch (error) {
      offered.withdraw();
      throw error;
    }
    return offered;
  }

  async function close(): Promise<void> {
    const running = pxe;
    pxe = undefined;
    for (const one of offers.values()) one.withdraw();
    await Promise.all([server.close(), running?.close()]);
  }
  return { offer, close };
}

/** What fails at once comes before what takes long. */
async function gather({ settings, address, port, pxeMacs, image }: NetbootOptions, task: Task): Promise<Supplies> {
  if (!isIPv4(address) || address === '0.0.0.0') throw foreignAddress(address);
  await (await startServer(address, port, () => undefined)).close();
  const usesPxe = pxeMacs.length > 0;
  if (usesPxe) {
    linkOf(address);
    await checkPxePorts(address);
  }
  const installer = await obtainInstaller(settings, task);
  return {
    installer,
    dnsmasq: usesPxe ? await findDnsmasq(installer, settings) : undefined,
    image: await obtainImage(image, settings, task),
  };
}
