export const kubernetesStaticPods = ['kube-apiserver', 'kube-controller-manager', 'kube-scheduler'];

/** Each needs those before it. */
export const staticPods = ['etcd', ...kubernetesStaticPods];
