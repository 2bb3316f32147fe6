import * as z from 'zod';
import { once } from '../../base/once.ts';
import * as premises from '../premises-rules.ts';
import * as rules from '../rules.ts';
import * as field from './fields.ts';
import { machineAddress } from './networking.ts';

/** The fields that vSphere's and bare metal's settings share. */
export const premisesFields = once(() => {
  const line = field.text('invalid-value', premises.oneLine);
  const file = field.text('invalid-path', rules.hostPath);
  const mac = field
    .text('invalid-address', premises.macAddress)
    .transform((text) => text.toLowerCase().replaceAll('-', ':'));

  const password = (usualVariable: string) => ({
    password: line.optional().describe('Its password. A config need not hold it: see the next two.'),
    passwordFile: file.optional().describe('A file that holds the password.'),
    passwordVariable: field
      .text('invalid-name', premises.variable)
      .optional()
      .describe(`The environment variable that holds the password. By default ${usualVariable}.`),
  });

  const membership = z.strictObject({
    role: z.enum(['control-plane', 'worker']).optional().describe('By default, whichever still lacks a host.'),
    pool: field.dnsLabel(rules.maxHostName).optional().describe("A worker's pool. By default one that lacks a host."),
  });

  const staticNetwork = z.strictObject({
    addresses: z
      .array(
        field
          .text('invalid-address', premises.addressWithPrefix)
          .transform((text) => text.replace(/^[^/]+/, field.inOneSpelling)),
      )
      .describe("With their prefixes, as in 192.0.2.10/24. The first of IPv4 is the node's."),
    gateway: machineAddress.optional().describe('The default route.'),
    nameservers: z.array(machineAddress).prefault([]).describe('DNS servers.'),
  });
  return { line, file, mac, password, membership, staticNetwork };
});
