/** Where things lie in the node subnet. Fixed places let certificates be made before any machine. */
export const nodeSubnetOffsets = { gateway: 1, balancer: 2, 'control-plane': 10, worker: 20 } as const;

/** Where kubeadm expects these in the Service subnet. */
export const serviceSubnetOffsets = { api: 1, dns: 10 } as const;
