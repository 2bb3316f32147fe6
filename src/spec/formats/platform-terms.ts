import type * as z from 'zod';
import type { Member } from '../premises.ts';
import type { CloudName, PremisesName } from '../providers.ts';
import { awsSchemas } from './aws.ts';
import { azureMachineSchema, azureSchema } from './azure.ts';
import { bareMetalSchemas } from './baremetal.ts';
import { gcpSchemas } from './gcp.ts';
import { vsphereSchemas } from './vsphere.ts';

interface LoginFiles {
  caFile?: string | undefined;
  passwordFile?: string | undefined;
}

interface Settings extends LoginFiles {
  osImage?: { url: string } | undefined;
  otherVCenters?: LoginFiles[];
  hosts?: (Member & { bmc?: LoginFiles | undefined })[];
  addons?: { cloudController: { flags: Record<string, string> } };
  identity?: { certificateFile?: string | undefined; privateKeyFile?: string | undefined };
}

interface Terms {
  settings: z.ZodType<Settings>;
  machine: z.ZodType<object>;
  /** The machine's `type` by default on arm64, where the cloud's types tell their processor. */
  armType?: string;
}

/** The schemas of each platform's settings, and of what it is told of a machine. */
export const platformTerms: Record<CloudName | PremisesName, () => Terms> = {
  aws: () => ({ ...awsSchemas(), armType: 'm6g.large' }),
  azure: () => ({ settings: azureSchema, machine: azureMachineSchema }),
  gcp: () => ({ ...gcpSchemas(), armType: 't2a-standard-2' }),
  vsphere: () => vsphereSchemas(),
  baremetal: () => bareMetalSchemas(),
};
