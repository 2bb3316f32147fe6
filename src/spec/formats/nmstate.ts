import * as z from 'zod';
import { once } from '../../base/once.ts';
import { matching } from '../cloud-rules.ts';
import * as premises from '../premises-rules.ts';
import * as rules from '../rules.ts';
import { familyOf } from '../subnet.ts';
import * as field from './fields.ts';
import { machineAddress, range } from './networking.ts';
import { premisesFields } from './premises.ts';

const bondModes = [
  'balance-rr',
  'active-backup',
  'balance-xor',
  'broadcast',
  '802.3ad',
  'balance-tlb',
  'balance-alb',
] as const;

/** The part of nmstate's language that cloud-init's network config can say too. */
export const nmstateSchema = once(() => {
  const whole = (least: number, most: number): z.ZodNumber => field.wholeNumber('invalid-value', least, most);
  const name = field.text('invalid-name', premises.interfaceName);
  const flag = z.boolean().optional();
  const word = field.text('invalid-value', matching(/^[-+\w.,]+$/, "a bond's option", 'Write one word.')).optional();

  const family = (of: 'ipv4' | 'ipv6', bits: number) => ({
    enabled: flag.describe('With false, the interface has no address of this family.'),
    dhcp: flag.describe('Whether it asks DHCP.'),
    'auto-dns': flag.describe('With false, it takes no DNS servers from DHCP.'),
    'auto-gateway': flag.describe('With false, it takes no routes from DHCP, not even the default one.'),
    'auto-routes': flag.describe('The same as auto-gateway.'),
    address: z
      .array(
        z.strictObject({
          ip: field
            .ruled(machineAddress, 'invalid-address', (ip) =>
              familyOf(ip) === of ? undefined : `${ip} is of the other family. Move it there.`,
            )
            .describe('The address.'),
          'prefix-length': whole(1, bits).describe("The length of its link's prefix."),
        }),
      )
      .optional()
      .describe('Static addresses.'),
  });

  const link = z.strictObject({
    name: name.describe('What the OS calls it, or is to call it.'),
    type: z.enum(['ethernet', 'bond', 'vlan']).optional().describe('By default ethernet.'),
    state: z.enum(['up', 'down', 'absent']).optional().describe('Only one that is up, the default, is set up.'),
    description: z.string().optional().describe('Has no effect.'),
    identifier: z
      .enum(['name', 'mac-address'])
      .optional()
      .describe('How a port is found. By default by mac-address, or a lone one by bootMACAddress, else by name.'),
    'mac-address': premisesFields().mac.optional().describe("The port's, or the one that a bond or VLAN is to have."),
    mtu: whole(576, 65535).optional().describe('In bytes.'),
    ipv4: z.strictObject(family('ipv4', 32)).optional().describe('Its IPv4 addresses.'),
    ipv6: z
      .strictObject({
        ...family('ipv6', 128),
        autoconf: flag.describe("Whether it takes an address from routers' advertisements."),
      })
      .optional()
      .describe('Its IPv6 addresses.'),
    'link-aggregation': z
      .strictObject({
        mode: z.enum(bondModes).describe('How the ports share the traffic.'),
        port: z.array(name).optional().describe('The names of its ports.'),
        ports: z.array(name).optional().describe('Another name for port.'),
        slaves: z.array(name).optional().describe('The older name for port.'),
        options: z
          .strictObject({
            miimon: whole(0, 1e6).optional().describe('Milliseconds between checks of the links.'),
            updelay: whole(0, 1e6).optional().describe('Milliseconds before a link that has come up is used.'),
            downdelay: whole(0, 1e6).optional().describe('Milliseconds before a link that has failed is dropped.'),
            min_links: whole(0, 64).optional().describe('How many ports must be up for the bond to be.'),
            lacp_rate: z.enum(['slow', 'fast']).optional().describe('How often LACP packets are asked for.'),
            xmit_hash_policy: word.describe("What picks a packet's port, such as layer3+4."),
            ad_select: word.describe('How 802.3ad picks among aggregators.'),
            fail_over_mac: word.describe('What a fail-over does to the MAC addresses.'),
            primary: name.optional().describe('The port to prefer.'),
            primary_reselect: word.describe('When that port takes over again.'),
          })
          .optional()
          .describe("The kernel's options for the bond."),
      })
      .optional()
      .describe('For a bond.'),
    vlan: z
      .strictObject({
        'base-iface': name.describe('The interface that it lies on.'),
        id: whole(1, 4094).describe('Its tag.'),
      })
      .optional()
      .describe('For a VLAN.'),
  });

  const route = z.strictObject({
    destination: range.describe('A range; 0.0.0.0/0 for the default route.'),
    'next-hop-address': machineAddress.optional().describe('The router. Without one, the range is on the link.'),
    'next-hop-interface': name.describe('The interface to go out by.'),
    metric: whole(0, 2 ** 32 - 1)
      .optional()
      .describe('Of two routes to one range, the lower wins.'),
    'table-id': whole(0, 2 ** 32 - 1)
      .optional()
      .describe('By default the main table.'),
  });

  const resolver = z.strictObject({
    server: z.array(machineAddress).optional().describe('DNS servers.'),
    search: z.array(field.text('invalid-name', rules.dnsDomain)).optional().describe('Domains to search.'),
  });

  return z.strictObject({
    interfaces: z.array(link).prefault([]).describe('Ethernet ports, bonds and VLANs.'),
    routes: z
      .strictObject({ config: z.array(route).optional().describe('The routes.') })
      .optional()
      .describe('Static routes.'),
    'dns-resolver': z
      .strictObject({ config: resolver.optional().describe("The resolver's settings.") })
      .optional()
      .describe('DNS servers and domains.'),
  });
});
