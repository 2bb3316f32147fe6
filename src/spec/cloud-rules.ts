import { parsesAsUrl } from '../base/url.ts';
import { quote } from './findings.ts';
import type { Rule } from './rules.ts';

export function matching(pattern: RegExp, what: string, advice: string): Rule {
  return (text) => (pattern.test(text) ? undefined : `${quote(text)} is not ${what}. ${advice}`);
}

export const adminUser: Rule = (text) =>
  text === 'root'
    ? "The clouds' images let nobody log in as root. Give another name."
    : matching(/^[a-z_][-a-z0-9_]{0,31}$/, 'a user name', 'Use at most 32 small letters, digits, "-" and "_".')(text);

export const containerImage = matching(/^\w[-\w./:@]*$/, 'an image', 'Write it like registry.example.com/name:tag.');

/** Credentials go there, so only this host may be asked without TLS. The text is not shown, as it may hold a login. */
export const serviceEndpoint: Rule = (text) => {
  const url = /^https?:\/\/[^\s\p{Cc}@?#\\"]+$/u.test(text) && parsesAsUrl(text) ? new URL(text) : undefined;
  if (!url) return 'This is not an endpoint. Write an https URL with no login or query.';
  return url.protocol === 'https:' || /^(localhost|127(\.\d+){3}|\[::1\])$/.test(url.hostname)
    ? undefined
    : "Credentials go to this endpoint, so it needs https, unless it is on this host's loopback.";
};
