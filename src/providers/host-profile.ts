import { join } from 'node:path';
import * as z from 'zod';
import { type StoredFile, StoredFormat } from '../base/stored.ts';
import type { Architecture } from '../release/target.ts';
import type { MachineTraits } from './provider.ts';

/** What machines with a system of their own were like when the install began. It is kept, so that later runs make the same files. */
export interface HostProfile {
  architecture: Architecture;
  traits: MachineTraits;
}

const schema = z.object({
  architecture: z.enum(['amd64', 'arm64']),
  traits: z.object({
    ownSystem: z.boolean(),
    userNamespace: z.boolean(),
    cgroupVersion: z.literal([1, 2]),
    resolvConf: z.string().optional(),
    routedFromHost: z.boolean(),
    openFiles: z.number(),
    visibleCpus: z.number(),
    visibleMemoryBytes: z.number(),
  }),
});

export const hostProfileFormat = new StoredFormat<HostProfile>(1, schema);

export function hostProfileIn(providerFolder: string): StoredFile<HostProfile> {
  return hostProfileFormat.fileAt(join(providerFolder, 'hosts.json'));
}
