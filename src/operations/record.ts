import * as z from 'zod';
import { packageSchema } from '../release/cache.ts';
import { providerNames } from '../spec/providers.ts';
import { protocols } from '../spec/spec.ts';
import { storedSpec } from '../spec/stored.ts';

/** Enough to find what a cluster has on the host. */
export const identitySchema = z.object({
  /** Tells this cluster's things from those of a namesake in another home. */
  id: z.string().regex(/^[a-z0-9.-]+$/),
  name: z.string(),
  provider: z.enum(providerNames),
});
export type ClusterIdentity = z.infer<typeof identitySchema>;

export const recordFormat = 1;

/** `cluster.json` */
export const recordSchema = identitySchema.extend({
  /** A `staged` cluster is only files, and its config may still change. */
  state: z.enum(['staged', 'creating', 'created', 'deleting']),
  createdAt: z.string(),
  /** False for a folder of the user's that was there before. */
  ownsFolder: z.boolean(),
  /** The API's URL on the host, and where each mapped port was published. */
  server: z.string().optional(),
  ports: z.array(
    z.object({
      node: z.string(),
      nodePort: z.int(),
      address: z.string(),
      hostPort: z.int(),
      protocol: z.enum(protocols),
    }),
  ),
  /** The user's files that were given this cluster's context. */
  kubeconfigFiles: z.array(z.string()),
  spec: storedSpec,
  /** The config as it was given, where `spec` has what the provider found out besides. */
  askedSpec: storedSpec.optional(),
  /** For a rehearsal, the real cluster's folder, whose added manifests it gets. */
  rehearses: z.string().optional(),
  release: z.object({ version: z.string(), source: z.string(), packages: z.array(packageSchema) }),
});
export type ClusterRecord = z.infer<typeof recordSchema>;
