import { X509Certificate } from 'node:crypto';
import { isJsonObject, parseIfJson } from '../base/json.ts';
import { parsesAsUrl } from '../base/url.ts';
import { splitEndpoint } from './addresses.ts';
import { quote } from './findings.ts';
import { isDnsName, type Rule } from './rules.ts';
import { familyOf, tryParseSubnet } from './subnet.ts';

// Rules for how a cluster meets the site that it runs at. Those whose value may hold a password never show it.

function isHostAndPort(text: string, isName: (host: string) => boolean): boolean {
  const { host, port = 1 } = splitEndpoint(text);
  return (text.startsWith('[') ? familyOf(host) === 'ipv6' : isName(host)) && port >= 1 && port <= 65535;
}

function isServerName(host: string): boolean {
  return /^[\d.]+$/.test(host) ? familyOf(host) === 'ipv4' : isDnsName(host.toLowerCase());
}

/** ssh would read a leading `-` as an option, and may hand the name to a shell. */
export const sshUser: Rule = (user) =>
  /^\w[-\w.@]*$/.test(user)
    ? undefined
    : 'This is not a user name. Use letters, digits, "_", ".", "@" and "-", and start with a letter or digit.';

export const sshTarget: Rule = (target) => {
  const at = target.lastIndexOf('@');
  const isHost = isHostAndPort(target.slice(at + 1), (host) => /^\w[-\w.]*$/.test(host));
  if (isHost && (at < 0 || sshUser(target.slice(0, at)) === undefined)) return undefined;
  return 'This is not a host. Write [user@]host[:port], such as admin@192.0.2.10 or [2001:db8::10]:2222. It cannot start with "-".';
};

export const sshJump: Rule = (hops) => hops.split(',').map(sshTarget).find(Boolean);

export const nodeName: Rule = (name) =>
  name.length <= 63 && isDnsName(name)
    ? undefined
    : `${quote(name)} cannot name a node. Use at most 63 lower-case letters, digits, inner hyphens and dots.`;

export const nodeAddresses: Rule = (text) =>
  ['ipv4', 'ipv4,ipv6'].includes(text.split(',').map(familyOf).join(','))
    ? undefined
    : `${quote(text)} is not a node's address. Give an IPv4 address and, if it has one, a comma and an IPv6 address.`;

export const endpoint: Rule = (text) =>
  isHostAndPort(text, isServerName)
    ? undefined
    : 'This is not an endpoint. Write host or host:port with no scheme, such as api.example.com:6443.';

export const reachableAddress: Rule = (text) =>
  familyOf(text) && !['0.0.0.0', '::'].includes(text)
    ? undefined
    : `${quote(text)} is not the IP address of a machine. Write one like 192.0.2.100.`;

export const range: Rule = (text) =>
  tryParseSubnet(text)
    ? undefined
    : `${quote(text)} is not an IPv4 range or an IPv6 one. Write it like 10.50.0.0/16 or fd00:10:50::/56.`;

function isWebUrl(text: string): boolean {
  return /^https?:\/\/[^\s\p{Cc}]+$/u.test(text) && parsesAsUrl(text);
}

/** A password with a bare `/`, `?` or `#` would pass for a path, where nothing hides it. */
export const proxyUrl: Rule = (text) =>
  isWebUrl(text) && /^https?:\/\/[^/\\?#]+\/?$/.test(text)
    ? undefined
    : 'This is not the URL of a proxy. Write it like http://proxy.example.com:3128, with no path or query, and any password percent-encoded.';

export const noProxyEntry: Rule = (entry) =>
  entry === '*' ||
  familyOf(entry) ||
  tryParseSubnet(entry) ||
  isHostAndPort(entry.replace(/^\*?\./, ''), (host) => isServerName(host.replace(/\.$/, '')))
    ? undefined
    : `${quote(entry)} is not a domain, an address or a range. Write it like .example.com or 10.0.0.0/16.`;

export const bundleUrl: Rule = (text) =>
  isWebUrl(text) || /^\/\P{Cc}+$/u.test(text)
    ? undefined
    : 'This is not a place for a bundle. Give an http or https URL, or an absolute path on the machine.';

export const trustBundle: Rule = (text) => {
  const blocks = [...text.matchAll(/-----BEGIN ([A-Z0-9 ]+)-----[^-]*(?:-----END \1-----)?/g)];
  if (blocks.length === 0) return 'This holds no certificate. Paste each in PEM, from -----BEGIN CERTIFICATE----- on.';
  for (const [index, [pem, label]] of blocks.entries()) {
    if (label !== 'CERTIFICATE')
      return `Block ${index + 1} is not a certificate. Remove it: every node gets this text.`;
    try {
      new X509Certificate(pem);
    } catch {
      return `${blocks.length > 1 ? `Certificate ${index + 1}` : 'A certificate'} cannot be read. Paste it again, whole and with its line breaks.`;
    }
  }
  return undefined;
};

export const pullSecret: Rule = (text) => {
  const config = parseIfJson(text);
  if (!isJsonObject(config) || !isJsonObject(config.auths)) {
    return 'The pull secret is not JSON with "auths". Write it like {"auths":{"registry.example.com":{"auth":"BASE64"}}}.';
  }
  const index = Object.values(config.auths).findIndex(
    (login) =>
      !isJsonObject(login) ||
      !['auth', 'password', 'identitytoken', 'credsStore'].some((key) => typeof login[key] === 'string'),
  );
  return index < 0
    ? undefined
    : `Login ${index + 1} of the pull secret has no "auth". Give it user:password in base64.`;
};

export const repository: Rule = (text) => {
  const [registry = '', ...path] = text.split('/');
  if (isHostAndPort(registry, isServerName) && path.every((part) => /^[a-z0-9]([-\w.]*[a-z0-9])?$/.test(part))) {
    return undefined;
  }
  return 'This is not a registry or a repository. Write it like registry.example.com:5000/team, with no scheme, tag or digest.';
};

/** A line of `authorized_keys` without options. The key's data starts with its type again, and is a row of sized fields. */
export const sshKey: Rule = (line) => {
  if (line.includes('PRIVATE KEY')) return 'This is a private key. Give the public one, from the .pub file.';
  const [, type = '', data = ''] = /^([-\w@.]+)[ \t]+([A-Za-z0-9+/]+=*)(?:[ \t]\P{Cc}*)?$/u.exec(line) ?? [];
  const bytes = Buffer.from(data, 'base64');
  let end = 0;
  while (end + 4 <= bytes.length) end += 4 + bytes.readUInt32BE(end);
  if (end === bytes.length && end > 4 + type.length && bytes.toString('latin1', 4, 4 + type.length) === type) {
    return undefined;
  }
  return 'This is not a whole SSH public key. Paste the line of a .pub file, such as "ssh-ed25519 AAAA... you@host".';
};
