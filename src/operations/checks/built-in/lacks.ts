import { isReady, nameOf, textAt } from '../../../kube/objects.ts';
import { defaultClass } from '../claim.ts';
import type { Workbench } from '../workbench.ts';

export async function lacksHosts(bench: Workbench): Promise<string | undefined> {
  return (await bench.hosts()).length === 0 ? 'No node takes pods, as when there is no pod network.' : undefined;
}

export async function lacksProxy(bench: Workbench): Promise<string | undefined> {
  const sets = await bench.list('/apis/apps/v1/namespaces/kube-system/daemonsets');
  return sets.some((set) => nameOf(set) === 'kube-proxy') ? lacksHosts(bench) : 'The cluster has no kube-proxy.';
}

export async function lacksDns(bench: Workbench): Promise<string | undefined> {
  const pods = await bench.list('/api/v1/namespaces/kube-system/pods?labelSelector=k8s-app%3Dkube-dns');
  if (pods.length === 0) return 'The cluster has no DNS server.';
  // Then the change is likely the cure, and must not wait for this check.
  const lost = bench.site.nodes.filter((node) => !isReady(node)).map(nameOf);
  const isLost = pods.every((pod) => lost.includes(textAt(pod, 'spec', 'nodeName')));
  return isLost ? 'Every DNS server is on a node that is not Ready.' : lacksProxy(bench);
}

export async function lacksStorage(bench: Workbench): Promise<string | undefined> {
  return (await defaultClass(bench)) ? lacksHosts(bench) : 'The cluster has no default storage class.';
}
