import { unescape as unescapeUrl } from 'node:querystring';
import { SlipwayError } from '../base/errors.ts';

/** apt repeats a URL's password in its errors, so that goes into `auth`, the text of an auth.conf. */
export function withoutLogin(mirror: string): { url: string; auth: string } {
  const [, scheme, user, password = '', rest] = /^(https?:\/\/)([^:@/]*)(?::(.*))?@(.*)$/s.exec(mirror) ?? [];
  if (user === undefined) return { url: mirror, auth: '' };
  const words = [
    'machine',
    `${scheme}${rest?.split('/')[0]}`,
    'login',
    unescapeUrl(user),
    'password',
    unescapeUrl(password),
  ];
  if (words.some((word) => /\s/.test(word))) {
    throw new SlipwayError(
      'invalid-variable',
      'apt cannot use a name or password with a space in SLIPWAY_DEBIAN_MIRROR.',
      {
        kind: 'usage',
      },
    );
  }
  return { url: `${scheme}${rest}`, auth: `${words.join(' ')}\n` };
}
