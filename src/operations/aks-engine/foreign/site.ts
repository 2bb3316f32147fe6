import type { Task } from '../../../base/events.ts';
import type { KubeClient } from '../../../kube/client.ts';
import { textAt } from '../../../kube/objects.ts';
import { compareVersions, minorOf } from '../../../spec/versions.ts';
import { Placement } from '../../checks/pods.ts';
import type { Site } from '../../checks/workbench.ts';
import { notOurs } from '../layout.ts';
import type { ForeignCluster, ForeignNode } from './cluster.ts';

/** aks-engine's own disk images hold it. */
const usualImage = 'mcr.microsoft.com/oss/busybox/busybox:1.33.1';

/** For the checks of a cluster at rest, on its Linux nodes. */
export async function foreignSite(
  cluster: ForeignCluster,
  client: KubeClient,
  named: string | undefined,
  task: Task,
): Promise<Site> {
  const linux = (await cluster.nodes(task.signal)).filter(({ isLinux }) => isLinux);
  const version = textAt(await client.json('GET', '/version', { signal: task.signal }), 'gitVersion').slice(1);
  const image = named ?? busyboxOnAll(linux) ?? usualImage;
  if (!named) task.emit({ type: 'notice', message: `The checks run ${image}; --image names another.` });
  const nodes = linux.map(({ object }) => object);
  return {
    // Only the checks that span a change ask for it.
    get cluster(): never {
      throw notOurs(cluster.dir);
    },
    ...{ client, scope: 'cluster', phase: 'node', nodes, placement: new Placement(nodes) },
    foreign: { image, hasSeccomp: compareVersions(minorOf(version), '1.19') >= 0 },
  };
}

/** With `latest`, a node would pull it all the same. */
function busyboxOnAll(nodes: ForeignNode[]): string | undefined {
  const names = nodes[0]?.images.filter((name) => /(^|\/)busybox:(?!latest$)/.test(name));
  return names?.find((name) => nodes.every(({ images }) => images.includes(name)));
}
