/** A URL's host name as a socket takes it: an IPv6 address has no brackets. */
export function withoutBrackets(host: string): string {
  return host.replace(/^\[|\]$/g, '');
}
