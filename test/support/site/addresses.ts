/** The router is .1 and the operator .2. From .10 to .99 are for static addresses, and from .200 up for virtual ones. */
export const link = { bridge: 'bridge', subnet: '192.0.2.0/24', prefix: '192.0.2.', gateway: '192.0.2.1' };
/** The hosts of the link that the DHCP server gives out. */
export const pool = { first: 100, last: 199 };
/** Behind the router, for a vCenter or BMCs. */
export const management = { bridge: 'far', subnet: '198.51.100.0/24', prefix: '198.51.100.' };
