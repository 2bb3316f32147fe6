import * as z from 'zod';

/** One thing to be done to a cluster. The record keeps those that its spec promises and that are yet to be done. */
export const owedChange = z.object({
  action: z.enum(['create', 'start', 'update', 'reboot', 'replace', 'delete']),
  type: z.enum([
    ...['network', 'machine', 'node', 'control-plane', 'certificate', 'kubelet', 'kubeconfig'],
    ...['balancer', 'ports', 'addons', 'settings', 'manifests', 'pool', 'instance', 'device-plugin', 'ingress'],
  ] as const),
  name: z.string(),
  /** What of it changes, or why. */
  details: z.array(z.string()),
  /** Of a Node: the labels, and the taints as `key:effect`, that slipway once set and may have to take off. */
  former: z.object({ labels: z.array(z.string()), taints: z.array(z.string()) }).optional(),
});

export type PlannedChange = z.infer<typeof owedChange>;

export function changeOf(
  action: PlannedChange['action'],
  type: PlannedChange['type'],
  name: string,
  ...details: string[]
): PlannedChange {
  return { action, type, name, details };
}

export function isSameChange(a: PlannedChange, b: PlannedChange): boolean {
  return a.action === b.action && a.type === b.type && a.name === b.name;
}

/** Whether a machine's disk is lost by it. */
export function destroys({ action, type }: { action: PlannedChange['action']; type: string }): boolean {
  return (type === 'machine' || type === 'instance') && (action === 'delete' || action === 'replace');
}

export function makes({ action, type }: PlannedChange): boolean {
  return type === 'machine' && action === 'create';
}

/** Whether it is about a machine that was found gone or down, which has nothing to drain or stop. */
export function isOfGone({ details }: PlannedChange): boolean {
  return ['lost', 'unreachable', 'stopped'].some((state) => details.includes(state));
}

/** Each change once, with all that was said of it. */
export function merged(changes: PlannedChange[]): PlannedChange[] {
  const union = (lists: string[][]): string[] => [...new Set(lists.flat())];
  const groups = new Map<string, [PlannedChange, ...PlannedChange[]]>();
  for (const change of changes) {
    const key = `${change.action} ${change.type} ${change.name}`;
    const earlier = groups.get(key);
    groups.set(key, earlier ? [...earlier, change] : [change]);
  }
  return [...groups.values()].map((same) => {
    const formers = same.flatMap(({ former }) => former ?? []);
    const former = { labels: union(formers.map((one) => one.labels)), taints: union(formers.map((one) => one.taints)) };
    return { ...same[0], details: union(same.map((one) => one.details)), ...(formers.length > 0 && { former }) };
  });
}
