// Rules for the settings of vSphere and bare metal.
import { parsesAsUrl } from '../base/url.ts';
import { matching } from './cloud-rules.ts';
import { quote } from './findings.ts';
import { isDnsName, type Rule } from './rules.ts';
import { addressAt, familyOf, tryParseSubnet } from './subnet.ts';

export const oneLine: Rule = (text) =>
  /^\P{Cc}+$/u.test(text) ? undefined : 'This is empty, or holds a line break or a control character. Write one line.';

export const variable = matching(
  /^[A-Za-z_]\w*$/,
  'the name of a variable',
  'Write it like RACK_PASSWORD, with no "$".',
);

export const macAddress: Rule = (text) =>
  /^([\da-f]{2}[:-]){5}[\da-f]{2}$/i.test(text)
    ? undefined
    : `${quote(text)} is not a MAC address. Write it like 52:54:00:12:34:56.`;

export const interfaceName = matching(
  /^\w[-\w.]{0,14}$/,
  'the name of an interface',
  'Use at most 15 letters, digits, ".", "_" and "-".',
);

export const addressWithPrefix: Rule = (text) => {
  const subnet = tryParseSubnet(text);
  if (!subnet?.prefix) return `${quote(text)} is not an address with its prefix. Write it like 192.0.2.10/24.`;
  return subnet.family === 'ipv4' && subnet.prefix < 31 && text.startsWith(`${addressAt(subnet, 0)}/`)
    ? `${text} is the network itself. Give the machine's own address in it.`
    : undefined;
};

/** The text is not shown, as a URL in its place may hold a login. */
export const server: Rule = (text) =>
  familyOf(text) || (!/^[\d.]+$/.test(text) && isDnsName(text.toLowerCase()))
    ? undefined
    : 'This is not a DNS name or an address. Write it like vcenter.example.com, with no scheme, port or path.';

export const thumbprint = matching(
  /^[\da-f]{2}((:[\da-f]{2}){19}|(:[\da-f]{2}){31})$/i,
  'a SHA-1 or SHA-256 thumbprint',
  'Write its bytes in hexadecimal, joined by colons.',
);

export const inventoryPath: Rule = (text) =>
  oneLine(text) ??
  (/^\/+$|(^|\/)\.\.?(\/|$)/.test(text)
    ? `${quote(text)} is not a name or a path in vCenter's inventory. Write it like NAME or /DATACENTER/vm/NAME.`
    : undefined);

export const tagId = matching(
  /^urn:vmomi:InventoryServiceTag:[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}:[\w-]+$/i,
  'the ID of a tag',
  'Write it like urn:vmomi:InventoryServiceTag:UUID:GLOBAL.',
);

export const sha256 = matching(/^[\da-f]{64}$/i, 'a SHA-256 digest', 'Write the 64 digits that sha256sum prints.');

export function isUrl(place: string): boolean {
  return /^[a-z][-+.a-z\d]*:\/\//i.test(place);
}

export const imagePlace: Rule = (text) =>
  (isUrl(text) ? /^(https?:\/\/|file:\/\/\/)[^\s\p{Cc}]+$/u.test(text) && parsesAsUrl(text) : !oneLine(text))
    ? undefined
    : 'This is not the place of an image. Give an http or https URL, or a path.';

export const diskDevice = matching(
  /^\/dev\/(disk\/by-(path|id)\/)?[^/\s\p{Cc}]+$/u,
  'the device of a disk',
  'Write it like /dev/sda or /dev/disk/by-path/pci-0000:00:17.0-ata-1.',
);
