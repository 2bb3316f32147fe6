import { isJsonObject, type Json, listAt, valueAt } from '../../../base/json.ts';
import { neededToCreate } from '../../findings.ts';
import { Absent, Placed } from '../placed.ts';
import type { Translation } from './cloud-parts.ts';
import type { Fields } from './fields.ts';

const ofProvisioning =
  `provisioningNetworkCIDR provisioningNetworkInterface provisioningDHCPRange provisioningDHCPExternal
  provisioningBridge provisioningMACAddress provisioningHostIP clusterProvisioningIP bootstrapProvisioningIP`.split(
    /\s+/,
  );

const ofBootstrap = `libvirtURI externalBridge externalMACAddress bootstrapOSImage bootstrapExternalStaticIP
  bootstrapExternalStaticGateway bootstrapExternalStaticDNS`.split(/\s+/);

export function translateBareMetal(platform: Fields): Translation {
  const ownNetwork = 'slipway runs no provisioning network, so a host must reach it from the port that it boots from';
  const bootsElsewhere =
    platform.text('provisioningNetwork') !== 'Disabled' &&
    ['provisioningNetwork', ...ofProvisioning].some((key) => platform.has(key));
  platform.idle('provisioningNetwork', ownNetwork, 'Disabled');
  for (const key of ofProvisioning) platform.idle(key, ownNetwork);
  for (const key of ofBootstrap) platform.idle(key, 'slipway needs no bootstrap machine');
  platform.idle('additionalNTPServers', "hosts keep their image's time servers");
  platform.idle('bmcVerifyCA', "a BMC's authority is its caFile, or in additionalTrustBundle");
  platform.idle('dnsVIP', 'slipway serves no DNS to the hosts');
  const hosts = platform.items('hosts').map((host) => draftHost(host, bootsElsewhere));
  return {
    provider: {
      hosts: new Placed(hosts, platform.below('hosts').path),
      osImage: draftImage(platform),
      bootServer: platform.takeWhole('bootServer'),
    },
    borrowsNetwork: true,
    machine: () => ({}),
  };
}

/** The installer has the digest in the URL's query. */
function draftImage(platform: Fields): Placed | Absent {
  const own = platform.take('osImage');
  if (own) platform.idle('clusterOSImage', 'osImage is set too');
  const written = own ? undefined : platform.take('clusterOSImage');
  if (!written) return own ?? new Absent([...platform.path, 'osImage']);
  const [place = '', query = ''] = String(written.value).split(/\?(.*)/s);
  const parts = query.split('&').filter(Boolean);
  const isDigest = (part: string): boolean => part.startsWith('sha256=');
  const url = [place, parts.filter((part) => !isDigest(part)).join('&')].filter(Boolean).join('?');
  const sha256 = parts.find(isDigest)?.slice('sha256='.length);
  if (/[rs]h?cos[^/]*$|coreos[^/]*$/i.test(place)) {
    const advice = 'CoreOS has none. Name the cloud image of Debian or Ubuntu.';
    platform.report(neededToCreate(written.from, 'an image with cloud-init', advice));
  }
  const { from } = written;
  return new Placed({ url: new Placed(url, from), sha256: sha256 ? new Placed(sha256, from) : new Absent(from) }, from);
}

function draftHost(host: Fields, bootsElsewhere: boolean): Placed {
  host.idle('hardwareProfile', 'only rootDeviceHints choose the disk');
  const isArbiter = host.text('role') === 'arbiter';
  if (isArbiter) host.refuse('role', 'it has no arbiter nodes');
  const bmc = host.below('bmc');
  const login = ['address', 'username', 'password', 'passwordFile', 'passwordVariable', 'caFile'];
  const entries = [...login, 'disableCertificateVerification'].map((key) => [key, bmc.take(key)]);
  const draft = {
    name: host.take('name'),
    role: isArbiter ? undefined : host.choose('role', { master: 'control-plane', worker: 'worker' }),
    bmc: host.has('bmc') ? new Placed(Object.fromEntries(entries), bmc.path) : undefined,
    bootMACAddress: host.take('bootMACAddress'),
    bootMode: host.choose('bootMode', { UEFI: 'UEFI', UEFISecureBoot: 'UEFISecureBoot', legacy: 'legacy' }),
    rootDeviceHints: host.takeWhole('rootDeviceHints'),
    networkConfig: host.take('networkConfig', (state) => (bootsElsewhere ? foundByName(state) : state)),
  };
  return new Placed(draft, host.path);
}

/** With a provisioning network, a lone interface is not the one that the host boots from. */
function foundByName(state: Json): Json {
  const named = (link: Json): Json =>
    isJsonObject(link) && valueAt(link, 'mac-address') === undefined ? { identifier: 'name', ...link } : link;
  const interfaces = listAt(state, 'interfaces').map(named);
  return isJsonObject(state) && interfaces.length > 0 ? { ...state, interfaces } : state;
}
