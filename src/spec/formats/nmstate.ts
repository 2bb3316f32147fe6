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
    enabled: flag,
    dhcp: flag,
    'auto-dns': flag,
    'auto-gateway': flag,
    'auto-routes': flag,
    address: z
      .array(
        z.strictObject({
          ip: field.ruled(machineAddress, 'invalid-address', (ip) =>
            familyOf(ip) === of ? undefined : `${ip} is of the other family. Move it there.`,
          ),
          'prefix-length': whole(1, bits),
        }),
      )
      .optional(),
  });

  const link = z.strictObject({
    name,
    type: z.enum(['ethernet', 'bond', 'vlan']).optional(),
    state: z.enum(['up', 'down', 'absent']).optional(),
    description: z.string().optional(),
    identifier: z.enum(['name', 'mac-address']).optional(),
    'mac-address': premisesFields().mac.optional(),
    mtu: whole(576, 65535).optional(),
    ipv4: z.strictObject(family('ipv4', 32)).optional(),
    ipv6: z.strictObject({ ...family('ipv6', 128), autoconf: flag }).optional(),
    'link-aggregation': z
      .strictObject({
        mode: z.enum(bondModes),
        port: z.array(name).optional(),
        ports: z.array(name).optional(),
        slaves: z.array(name).optional(),
        options: z
          .strictObject({
            miimon: whole(0, 1e6).optional(),
            updelay: whole(0, 1e6).optional(),
            downdelay: whole(0, 1e6).optional(),
            min_links: whole(0, 64).optional(),
            lacp_rate: z.enum(['slow', 'fast']).optional(),
            xmit_hash_policy: word,
            ad_select: word,
            fail_over_mac: word,
            primary: name.optional(),
            primary_reselect: word,
          })
          .optional(),
      })
      .optional(),
    vlan: z.strictObject({ 'base-iface': name, id: whole(1, 4094) }).optional(),
  });

  const route = z.strictObject({
    destination: range,
    'next-hop-address': machineAddress.optional(),
    'next-hop-interface': name,
    metric: whole(0, 2 ** 32 - 1).optional(),
    'table-id': whole(0, 2 ** 32 - 1).optional(),
  });

  const resolver = z.strictObject({
    server: z.array(machineAddress).optional(),
    search: z.array(field.text('invalid-name', rules.dnsDomain)).optional(),
  });

  return z.strictObject({
    interfaces: z.array(link).prefault([]).describe('Ethernet ports, bonds and VLANs.'),
    routes: z
      .strictObject({ config: z.array(route).optional() })
      .optional()
      .describe('Static routes.'),
    'dns-resolver': z.strictObject({ config: resolver.optional() }).optional().describe('DNS servers and domains.'),
  });
});
