import * as z from 'zod';
import { StoredFormat } from '../base/stored.ts';
import { packageSchema } from '../release/cache.ts';
import { packagesOf, type Release } from '../release/release.ts';
import { providerNames } from '../spec/providers.ts';
import { protocols } from '../spec/spec.ts';
import { storedSpec } from '../spec/stored.ts';
import { owedChange } from './change/planned.ts';

/** Enough to find what a cluster has on the host. */
export const identitySchema = z.object({
  /** Tells this cluster's things from those of a namesake in another home. */
  id: z.string().regex(/^[a-z0-9.-]+$/),
  name: z.string(),
  provider: z.enum(providerNames),
});
export type ClusterIdentity = z.infer<typeof identitySchema>;

/** The source of a staged cluster's release, of which only the version is known until the create. */
export const notFetched = 'not-fetched';

const releaseSchema = z.object({ version: z.string(), source: z.string(), packages: z.array(packageSchema) });

/** The parts that do not run the version of `release`, by node. */
const behindSchema = z.object({
  controlPlanes: z.record(z.string(), z.string()),
  kubelets: z.record(z.string(), z.string()),
  addons: z.string().optional(),
});

/** `from` is the version of Kubernetes whose programs go with it. */
const etcdSchema = z.object({ version: z.string(), from: z.string() });

const moveSchema = z.object({
  part: z.enum(['control-plane', 'etcd', 'nodes', 'addons']),
  version: z.string(),
  from: z.string().optional(),
  nodes: z.array(z.string()),
});

const upgradeSchema = z.object({
  to: z.string(),
  state: z.enum(['unfinished', 'finished', 'rolling-back']),
  /** The name of the etcd snapshot that was taken before it. */
  snapshot: z.string(),
  before: z.object({
    release: releaseSchema,
    behind: behindSchema.optional(),
    etcd: etcdSchema,
  }),
  /** It has made its pause after the first node. */
  paused: z.boolean().optional(),
  /** What has begun to move, and has neither arrived nor been put back. */
  moving: z.array(moveSchema).default([]),
});
export type UpgradeRecord = z.infer<typeof upgradeSchema>;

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
  /** While only manifests are staged from a cloud's install-config: the spec for machines that the user boots. */
  bootedSpec: storedSpec.optional(),
  /** For a rehearsal, the real cluster's folder, whose added manifests it gets. */
  rehearses: z.string().optional(),
  release: releaseSchema,
  behind: behindSchema.optional(),
  /** Until the first upgrade, it is that of `release`. */
  etcd: etcdSchema.optional(),
  /** Those that can be rolled back, the latest last. */
  upgrades: z.array(upgradeSchema).optional(),
  /** What an apply that has written its spec has yet to do. */
  owed: z.array(owedChange).optional(),
  /** The disks that a delete has learnt to keep, for when it is run again and the API is gone. */
  keptVolumes: z.array(z.string()).optional(),
  /** Counts the operations that have changed the cluster. The cluster keeps it too, which shows up a stale folder. */
  revision: z.int().optional(),
});
export type ClusterRecord = z.infer<typeof recordSchema>;

export const recordFormat = new StoredFormat(1, recordSchema);

export function recordedRelease(release: Release): ClusterRecord['release'] {
  return { version: release.version, source: release.kubernetes.source, packages: packagesOf(release) };
}
