import { parsesAsUrl, withoutBrackets } from '../base/url.ts';
import { quote } from './findings.ts';
import type { Rule } from './rules.ts';

/** How a BMC is spoken to, and how its host is given the installer. */
export type BmcEndpoint =
  | { protocol: 'ipmi'; boot: 'pxe'; host: string; port: number; privilegeLevel: string }
  /** `origin` has no slash at its end. Without `systemPath`, the BMC must have exactly one system. */
  | { protocol: 'redfish'; boot: 'pxe' | 'virtual-media'; origin: string; systemPath: string | undefined };

/** Metal3's schemes. Each for Redfish may end in `+http` or `+https`. */
const ipmiSchemes = ['ipmi', 'libvirt'];
const redfishSchemes = new Map<string, 'pxe' | 'virtual-media'>([
  ['redfish', 'pxe'],
  ['idrac-redfish', 'pxe'],
  ['ilo5-redfish', 'pxe'],
  ['redfish-virtualmedia', 'virtual-media'],
  ['idrac-virtualmedia', 'virtual-media'],
  ['ilo5-virtualmedia', 'virtual-media'],
]);
const vendorSchemes = ['idrac', 'irmc', 'ilo4', 'ilo4-virtualmedia', 'ilo5', 'ibmc', 'redfish-uefihttp'];
const privilegeLevels = ['ADMINISTRATOR', 'OPERATOR'];

const usual = 'Write it like ipmi://192.0.2.20, or redfish-virtualmedia://192.0.2.20/redfish/v1/Systems/1.';

/** Text is a complaint, which never shows the address: it may hold a login. */
function parse(address: string): BmcEndpoint | string {
  const [, written = 'ipmi', transport, rest = ''] =
    /^(?:([a-z][-a-z\d]*)(?:\+(https?))?:\/\/)?(.*)$/is.exec(address) ?? [];
  const scheme = written.toLowerCase();
  const boot = redfishSchemes.get(scheme);
  if (rest.includes('@')) return 'This address holds a login. Give that as username and password.';
  if (vendorSchemes.includes(scheme)) {
    return `slipway speaks IPMI, and Redfish with PXE or virtual media, but not ${scheme}. ${usual}`;
  }
  if (!boot && (!ipmiSchemes.includes(scheme) || transport)) return `${quote(scheme)} is no scheme of a BMC. ${usual}`;
  const [, port = '623'] = /^(?:\[.*\]|[^:/]*):(\d+)/.exec(rest) ?? [];
  const text = `${transport ?? 'https'}://${rest}`;
  if (
    !/^(\w[-\w.]*|\[[\da-f:.]+\])(:\d+)?([/?][^\s\p{Cc}#\\]*)?$/iu.test(rest) ||
    !parsesAsUrl(text) ||
    !Number(port)
  ) {
    return `This is not the address of a BMC. ${usual}`;
  }
  const url = new URL(text);
  const path = url.pathname.replace(/\/+$/, '');
  if (boot) {
    if (url.search) return 'The address of a Redfish system has no query. Remove it.';
    const systemPath = /^(\/redfish(\/v1(\/Systems)?)?)?$/.test(path) ? undefined : url.pathname;
    return { protocol: 'redfish', boot, origin: url.origin, systemPath };
  }
  const privilegeLevel = (url.searchParams.get('privilegelevel') ?? 'ADMINISTRATOR').toUpperCase();
  if (path !== '' || [...url.searchParams.keys()].some((key) => key !== 'privilegelevel')) {
    return 'An IPMI address has no path, and no query but privilegelevel. Remove the rest.';
  }
  if (!privilegeLevels.includes(privilegeLevel)) return 'Only an OPERATOR or an ADMINISTRATOR may switch the power.';
  const host = withoutBrackets(url.hostname);
  return { protocol: 'ipmi', boot: 'pxe', host, port: Number(port), privilegeLevel };
}

export const bmcAddress: Rule = (address) => {
  const parsed = parse(address);
  return typeof parsed === 'string' ? parsed : undefined;
};

/** For addresses that validation has passed. */
export function bmcEndpoint(address: string): BmcEndpoint {
  const parsed = parse(address);
  if (typeof parsed === 'string') throw new RangeError(parsed);
  return parsed;
}
