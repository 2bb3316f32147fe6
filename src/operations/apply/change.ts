import * as z from 'zod';

/** One thing to be done to a cluster. The record keeps those that its spec promises and that are yet to be done. */
export const owedChange = z.object({
  action: z.enum(['create', 'start', 'update', 'replace', 'delete']),
  type: z.enum(['network', 'machine', 'node', 'control-plane', 'kubelet', 'balancer', 'ports', 'addons', 'manifests']),
  name: z.string(),
  /** What of it changes, or why. */
  details: z.array(z.string()),
  /** Of a Node: the labels, and the taints as `key:effect`, that slipway once set and may have to take off. */
  former: z.object({ labels: z.array(z.string()), taints: z.array(z.string()) }).optional(),
});

export type PlannedChange = z.infer<typeof owedChange>;
