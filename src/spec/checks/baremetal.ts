import { withoutBrackets } from '../../base/url.ts';
import { type WrittenBareMetal, writtenBareMetal } from '../baremetal.ts';
import { bmcEndpoint } from '../bmc-address.ts';
import { errorAt, type Finding, neededToCreate, type Path, warningAt } from '../findings.ts';
import { addressesIn, fromNmstate, type Link, portsUnder } from '../host-network.ts';
import { nodeAddressAmong } from '../premises.ts';
import { familyOf } from '../subnet.ts';
import { idle } from './cloud.ts';
import { checkNmstate, placedAddresses } from './nmstate.ts';
import * as premises from './premises.ts';
import type { Subject } from './subject.ts';

type Host = WrittenBareMetal['hosts'][number];

const settingsPath: Path = ['provider', 'baremetal'];
const hostsPath: Path = [...settingsPath, 'hosts'];

/** What depends on several of bare metal's settings. What a BMC answers is for the provider to check. */
export function* checkBareMetal(subject: Subject): Generator<Finding> {
  const { osImage, bootServer, hosts } = writtenBareMetal(subject.spec);
  const imagePath = [...settingsPath, 'osImage'];
  if (!osImage && subject.trusts(imagePath)) {
    const advice = 'Add "osImage: { url: URL, sha256: DIGEST }", for the disk image of a stock OS with cloud-init.';
    yield neededToCreate(imagePath, 'the image to write to the hosts', advice);
  } else if (osImage && /^https?:/.test(osImage.url) && !osImage.sha256 && subject.trusts([...imagePath, 'sha256'])) {
    yield errorAt([...imagePath, 'sha256'], 'missing-field', "sha256 is missing. A download needs its file's digest.");
  }
  if (bootServer.address && familyOf(bootServer.address) !== 'ipv4') {
    const message = 'Hosts boot over IPv4. Give an IPv4 address of this host.';
    yield errorAt([...settingsPath, 'bootServer', 'address'], 'invalid-address', message);
  }
  const marks = (field: Path, of: (host: Host) => string | undefined): [Path, string | undefined][] =>
    hosts.map((host, index) => [[...hostsPath, index, ...field], of(host)]);
  yield* premises.checkDistinct(
    'name',
    marks(['name'], ({ name }) => name),
    subject,
  );
  yield* premises.checkDistinct(
    'MAC address',
    marks(['bootMACAddress'], (host) => host.bootMACAddress),
    subject,
  );
  yield* checkBmcsDiffer(hosts, subject);
  yield* premises.checkMembers(hostsPath, hosts, false, subject);
  for (const [index, host] of hosts.entries()) {
    yield* checkHost([...hostsPath, index], host, subject);
    yield* checkFindable([...hostsPath, index], host, subject);
  }
  yield* premises.checkAddresses(
    hosts.map((host, index) => addressed([...hostsPath, index], host)),
    subject,
  );
}

/** Installing a host would turn off another that has its BMC, however each is to boot. */
function* checkBmcsDiffer(hosts: Host[], subject: Subject): Generator<Finding> {
  const bmcs = hosts.flatMap(({ bmc }, index) =>
    bmc ? [{ path: [...hostsPath, index, 'bmc', 'address'], ...bmcEndpoint(bmc.address) }] : [],
  );
  const redfish = bmcs.filter((one) => one.protocol === 'redfish');
  // An address with no path says that its BMC has only one system.
  const lone = new Set(redfish.flatMap(({ origin, systemPath }) => (systemPath ? [] : origin)));
  const systems = bmcs.map((one): [Path, string] => {
    if (one.protocol === 'ipmi') return [one.path, `${one.host} ${one.port}`];
    return [one.path, lone.has(one.origin) ? one.origin : one.origin + one.systemPath?.replace(/\/$/, '')];
  });
  yield* premises.checkDistinct('BMC', systems, subject);
  const byName = new Map(redfish.map(({ origin, path }) => [withoutBrackets(new URL(origin).hostname), path]));
  for (const one of bmcs) {
    // On other ports, one machine may well stand in for many BMCs.
    const twin = one.protocol === 'ipmi' && one.port === 623 && byName.get(one.host);
    if (!twin) continue;
    const message = `${subject.nameOf(twin)} reaches the same BMC by Redfish. Unless these are two servers, change one.`;
    yield warningAt(one.path, 'duplicate-host', message);
  }
}

/** Of the addresses that DHCP gives, slipway learns only the one that the installer has, on the boot port. */
function* checkFindable(at: Path, { bootMACAddress, networkConfig }: Host, subject: Subject): Generator<Finding> {
  if (!networkConfig || !subject.trusts([...at, 'bootMACAddress'])) return;
  const network = fromNmstate(networkConfig, bootMACAddress);
  const leased = network.links.filter(({ dhcp4 }) => dhcp4);
  const isOnBootPort = (link: Link): boolean =>
    [link, ...portsUnder(link, network.links)].some(({ macAddress }) => macAddress === bootMACAddress);
  if (leased.length === 0 || leased.some(isOnBootPort) || nodeAddressAmong(addressesIn(network), subject.spec)) return;
  const advice = `It learns from DHCP only that of the boot port. Give the host a static address, or if ${leased[0]?.name} is on that port, give the port "mac-address: ${bootMACAddress}".`;
  yield { ...neededToCreate([...at, 'networkConfig'], "this host's address", advice), onKey: true };
}

function addressed(path: Path, { pool, network, networkConfig }: Host): premises.AddressedHost {
  if (networkConfig) {
    const asksDhcp = fromNmstate(networkConfig, '').links.some(({ dhcp4 }) => dhcp4);
    return { path, pool, asksDhcp, addresses: placedAddresses([...path, 'networkConfig'], networkConfig) };
  }
  const addresses = (network?.addresses ?? []).map((one, index): [Path, string] => [
    [...path, 'network', 'addresses', index],
    one,
  ]);
  return { path, pool, asksDhcp: !network, addresses };
}

function* checkHost(at: Path, { bmc, bootMode, network, networkConfig }: Host, subject: Subject): Generator<Finding> {
  if (network && networkConfig) {
    yield { ...errorAt([...at, 'network'], 'invalid-value', 'networkConfig is given too. Keep one.'), onKey: true };
  } else if (network) yield* premises.checkStaticNetwork([...at, 'network'], network, subject);
  if (networkConfig) yield* checkNmstate([...at, 'networkConfig'], networkConfig, subject);
  if (!bmc) return;
  const endpoint = bmcEndpoint(bmc.address);
  const hasTls = endpoint.protocol === 'redfish' && endpoint.origin.startsWith('https:');
  yield* premises.checkPassword([...at, 'bmc'], bmc);
  if (bootMode === 'UEFISecureBoot' && endpoint.boot === 'pxe') {
    const message = 'What slipway serves over PXE is not signed. Use a redfish-virtualmedia:// address, or UEFI.';
    yield errorAt([...at, 'bootMode'], 'invalid-value', message);
  }
  if (endpoint.protocol === 'redfish' && !hasTls) {
    const message = "The BMC's password will cross the network in the clear. Remove +http if the BMC has TLS.";
    yield warningAt([...at, 'bmc', 'address'], 'no-tls', message);
  }
  for (const key of (['caFile', 'disableCertificateVerification'] as const).filter((one) => bmc[one] && !hasTls)) {
    yield idle([...at, 'bmc', key], 'for a BMC that is not spoken to over TLS');
  }
  if (hasTls && bmc.caFile && bmc.disableCertificateVerification) {
    yield idle([...at, 'bmc', 'caFile'], 'while any certificate is taken');
  }
}
