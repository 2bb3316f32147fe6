export const staticComponents = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler'];

/** Whether a pod of kube-system is one that slipway runs, and no cluster is complete without. */
export function isOwnPod(name: string): boolean {
  return [...staticComponents, 'kube-proxy', 'coredns', 'slipway-agent'].some((own) => name.startsWith(`${own}-`));
}
