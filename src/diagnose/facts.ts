import * as z from 'zod';
import { StoredFormat } from '../base/stored.ts';

export const factsFile = 'gather.json';

const problem = z.object({ code: z.string(), message: z.string() });

const machineFacts = z.object({
  name: z.string(),
  role: z.enum(['control-plane', 'worker', 'balancer', 'bootstrap']),
  address: z.string(),
  /** Why nothing came from it. */
  unreached: problem.optional(),
  /** This host's clock before the machine read its own, and after. In milliseconds. */
  askedAt: z.number(),
  answeredAt: z.number().optional(),
});

/** What the one who gathered knew, besides the files. */
const factsSchema = z.object({
  format: z.number(),
  gatheredAt: z.string(),
  cluster: z.object({
    name: z.string(),
    state: z.string(),
    origin: z.enum(['local', 'given', 'self-booting', 'cloud']),
    /** Set for a cluster that slipway did not make. */
    madeBy: z.literal('aks-engine').optional(),
    cni: z.string(),
    kubeProxy: z.string(),
    nodeCount: z.number(),
    /** Where nodes reach the API, and what serves it there. */
    endpoint: z.object({
      servedBy: z.enum(['node', 'haproxy', 'virtual-address', 'user']),
      host: z.string(),
      port: z.number(),
    }),
  }),
  machines: z.array(machineFacts),
  /** The workloads that slipway's manifests in the cluster's folder have. */
  addons: z.array(z.object({ name: z.string(), file: z.string() })).optional(),
  /** The error that was the reason to gather. */
  failure: problem.extend({ kind: z.string(), problems: z.array(problem.extend({ path: z.string() })) }).optional(),
  /** What is missing or cut short, and why. */
  leftOut: z.array(z.string()),
});

/** Its version is that of the whole log bundle. */
export const logBundleFormat = new StoredFormat(1, factsSchema);

export type Facts = z.infer<typeof factsSchema>;
export type MachineFacts = z.infer<typeof machineFacts>;

/** A log bundle's content: text by path. */
export type Files = Map<string, string>;
