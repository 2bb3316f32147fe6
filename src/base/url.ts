/** A URL's host name as a socket takes it: an IPv6 address has no brackets. */
export function withoutBrackets(host: string): string {
  return host.replace(/^\[|\]$/g, '');
}

/** Once Node.js 20 has optimised a call of `URL.canParse`, that refuses text with accents. */
export function parsesAsUrl(text: string): boolean {
  try {
    return Boolean(new URL(text));
  } catch {
    return false;
  }
}
