import { parsesAsUrl } from '../base/url.ts';
import { matching } from './cloud-rules.ts';
import type { Rule } from './rules.ts';

// Names become parts of request paths and of ARM expressions, so each is held to what Azure itself allows.

export const dnsPrefix = matching(
  /^[a-z][-a-z0-9]{1,43}[a-z0-9]$/i,
  'a DNS prefix',
  'Use 3 to 45 letters, digits and hyphens, with a letter first and no hyphen last.',
);

export const location = matching(/^[a-z0-9][-a-z0-9]{0,62}$/, 'a location', 'Write it like westeurope or local.');

export const resourceGroup = matching(
  /^[-\p{L}\d_.()]{0,89}[-\p{L}\d_()]$/u,
  'the name of a resource group',
  'Use at most 90 letters, digits, "-", "_", "." and round brackets, with no dot last.',
);

export const name = matching(
  /^\w[-\w.]{0,127}$/,
  'a name that Azure takes here',
  'Use letters, digits, "-", "_" and ".".',
);

export const zone = matching(/^[1-9]$/, 'a zone', 'Write its number, such as 1.');

export const userName = matching(
  /^[a-z_][-\w]{0,31}$/i,
  'a user name',
  'Use at most 32 letters, digits, "-" and "_", with no digit or hyphen first.',
);

export const tagName = matching(
  /^[^<>%&\\?/\p{Cc}]{1,512}$/u,
  'the name of a tag',
  'Use at most 512 characters, and none of < > % & \\ ? /.',
);

export const tagValue = matching(/^\P{Cc}{0,256}$/u, 'the value of a tag', 'Use at most 256 characters, on one line.');

export const apiVersion = matching(/^\d{4}-\d\d-\d\d(-preview)?$/, 'an API version', 'Write it like 2020-06-01.');

/** `types` are those of the resource and of its parents, such as `virtualNetworks` and `subnets`. */
export function resourceId(provider: string, ...types: string[]): Rule {
  const part = String.raw`[-\p{L}\d_.()]*[-\p{L}\d_()]`;
  const shape = (fill: (word: string) => string): string =>
    `/subscriptions/${fill('ID')}/resourceGroups/${fill('GROUP')}/providers/${provider}${types.map((type) => `/${type}/${fill('NAME')}`).join('')}`;
  const pattern = new RegExp(`^${shape(() => part)}$`, 'iu');
  return matching(pattern, 'the ID of such a resource', `Write it like ${shape((word) => word)}.`);
}

/** One that leaves out the subscription lies in the cluster's. */
export const subnetId: Rule = (text) =>
  resourceId(
    'Microsoft.Network',
    'virtualNetworks',
    'subnets',
  )(text.replace(/^(?=\/resourceGroups\/)/i, '/subscriptions/ID'));

/** Tokens go there, so nothing but TLS will do. The text is not shown, as it may hold a login. */
export const endpoint: Rule = (text) =>
  /^https:\/\/[^\s\p{Cc}@?#\\]+$/u.test(text) && parsesAsUrl(text)
    ? undefined
    : 'This is not an endpoint. Write an https URL with no login or query, such as https://portal.local.example.com/.';
