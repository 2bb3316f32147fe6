import { staticPods } from '../kube/static-pods.ts';

/** Whether a pod of kube-system is one that slipway runs, and no cluster is complete without. */
export function isOwnPod(name: string): boolean {
  return [...staticPods, 'kube-proxy', 'coredns', 'slipway-agent'].some((own) => name.startsWith(`${own}-`));
}
