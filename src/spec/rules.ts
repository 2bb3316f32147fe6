import { posix } from 'node:path';
import { quote } from './findings.ts';
import { bytesIn } from './quantity.ts';
import { isAddress } from './subnet.ts';
import { oldestMinor, testedMinors } from './versions.ts';

/** Says what is wrong with one value and how to mend it, or gives `undefined`. Every format shares these. */
export type Rule<T = string> = (value: T) => string | undefined;

/** Kubernetes' own limit. */
export const maxNodes = 5000;

/** Leaves room for `-control-plane` in a host name. */
export const maxClusterName = 49;

export const maxHostName = 63;

export const dnsLabelPattern = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/;

const labelPattern = /^[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$/;

const labelRule = 'at most 63 letters, digits, "-", "_" and ".", with a letter or digit at each end';

export function isDnsName(name: string): boolean {
  return name.length <= 253 && name.split('.').every((part) => part.length <= 63 && dnsLabelPattern.test(part));
}

export function dnsLabel(limit: number): Rule {
  return (name) => {
    if (name.length > limit) return `The name has ${name.length} characters, and the limit is ${limit}. Shorten it.`;
    if (dnsLabelPattern.test(name)) return undefined;
    const mended =
      name
        .normalize('NFKD')
        .replace(/\p{M}/gu, '')
        .toLowerCase()
        .match(/[a-z0-9]+/g)
        ?.join('-') ?? 'demo';
    return `${quote(name)} cannot be part of a host name. Use lower-case letters, digits and inner hyphens, as in "${mended}".`;
  };
}

/** As with kind, it may hold dots, since the names of nodes may. */
export const clusterName: Rule = (name) =>
  name.length <= maxClusterName && isDnsName(`${name}-control-plane`) ? undefined : dnsLabel(maxClusterName)(name);

export function unsupportedVersion(text: string): string {
  // In JavaScript, and in JSON that a program wrote, 1.30 has become 1.3 before slipway sees it.
  const lostZero = /^1\.[3-9]$/.test(text) ? ` For ${text}0, put the version in quotes.` : '';
  const nearest = /^1\.[12]\d(\.\d+)?$/.test(text) ? ` The nearest that works is ${oldestMinor}.` : '';
  return `Kubernetes ${quote(text)} is not supported.${nearest} Use ${oldestMinor} or a later release, such as ${testedMinors.at(-1)}, with or without a patch number.${lostZero}`;
}

/** Only its form. Whether slipway can run it is a check of its own. */
export const version: Rule = (text) =>
  /^v?1\.[1-9]\d{0,2}(\.(0|[1-9]\d{0,3}))?$/.test(text) ? undefined : unsupportedVersion(text);

export function wholeNumber(min: number, max: number): Rule<number> {
  return (number) =>
    Number.isInteger(number) && number >= min && number <= max
      ? undefined
      : `${number} is not allowed here. Use a whole number from ${min} to ${max}.`;
}

export const controlPlaneCounts: readonly number[] = [1, 3, 5];

export function wrongControlPlaneCount(count: number): string {
  return `A cluster cannot have ${count} control planes. Use 1, 3 or 5, so that etcd has a majority.`;
}

/** Whether an even count may pass depends on the format. */
export const controlPlaneCount: Rule<number> = (count) => wholeNumber(1, 5)(count) && wrongControlPlaneCount(count);

/** The kernel's smallest quota is a hundredth of a CPU. */
export const cpus: Rule<number> = (count) =>
  count >= 0.01 ? undefined : `A node cannot run on ${count} CPUs. Use 0.01 or more, or leave cpus out for no limit.`;

export const memory: Rule = (text) => {
  if (Number.isSafeInteger(bytesIn(text))) return undefined;
  const [, amount, unit] = /^(\d{1,6}(?:\.\d{1,6})?) ?([MG])i?B?$/i.exec(text) ?? [];
  const advice = unit ? `Did you mean "${amount}${unit.toUpperCase()}i"?` : 'Write it like 512Mi or 2Gi.';
  return `${quote(text)} is not an amount of memory. ${advice}`;
};

export const labelKey: Rule = (key) => {
  const slash = key.indexOf('/');
  if (labelPattern.test(key.slice(slash + 1)) && (slash < 0 || isDnsName(key.slice(0, slash)))) return undefined;
  return `${quote(key)} is not a valid key. Use ${labelRule}, after an optional prefix such as "example.com/".`;
};

export const labelValue: Rule = (value) =>
  value === '' || labelPattern.test(value) ? undefined : `${quote(value)} is not a valid value. Use ${labelRule}.`;

export const featureGate: Rule = (name) =>
  /^[A-Z][A-Za-z0-9]*$/.test(name)
    ? undefined
    : `${quote(name)} is not the name of a feature gate. Write it like "InPlacePodVerticalScaling: true".`;

export const flagName: Rule = (name) =>
  /^-*[A-Za-z0-9][-\w.]*$/.test(name)
    ? undefined
    : 'This is not the name of a flag. Write the name as the key and its value after the colon, as in "v: 4".';

export const flagValue: Rule = (value) =>
  /\p{Cc}/u.test(value) ? 'A flag cannot hold line breaks or control characters. Write it on one line.' : undefined;

export const address: Rule = (text) =>
  isAddress(text)
    ? undefined
    : `${quote(text)} is not an IP address. Use 127.0.0.1 or ::1, or 0.0.0.0 for all of them.`;

export const dnsDomain: Rule = (name) =>
  isDnsName(name) ? undefined : `${quote(name)} is not a DNS name. Write it like cluster.local, in lower case.`;

export const certificateName: Rule = (name) =>
  isAddress(name) || isDnsName(name.toLowerCase().replace(/^\*\./, ''))
    ? undefined
    : `${quote(name)} is not a DNS name or an address. Leave out any scheme and port.`;

export const hostPath: Rule = (path) => {
  if (path === '' || /\p{Cc}/u.test(path)) return `${quote(path)} is not a path. Write one like ./data.`;
  return /^https?:\/\//.test(path) ? 'slipway does not fetch URLs. Download the file and give its path.' : undefined;
};

export const nodePath: Rule = (path) => {
  if (!path.startsWith('/') || /\p{Cc}/u.test(path))
    return `${quote(path)} is not an absolute path. Write one like /data.`;
  return posix.resolve(path) === '/'
    ? 'A mount at / would hide the whole node. Use a folder such as /data.'
    : undefined;
};
