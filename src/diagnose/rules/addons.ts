import { listAt } from '../../base/json.ts';
import type { Cause, Evidence } from '../evidence.ts';

export function missingAddons(evidence: Evidence): Cause[] {
  const { cluster, addons = [] } = evidence.facts;
  const workloads = evidence.json('api/workloads.json');
  if (cluster.state !== 'created' || workloads === undefined) return [];
  // A CNI that the user brings may do kube-proxy's work.
  const wanted = addons.filter(({ name }) => name !== 'kube-proxy' || cluster.cni !== 'none');
  return wanted
    .filter(({ name }) => !listAt(workloads, 'kube-system').includes(name))
    .map(({ name, file }) => ({
      code: 'addon-missing',
      cause: `The add-on ${name} is gone from kube-system.`,
      evidence: evidence.lines('api/workloads.json').slice(1, 2),
      fix: `"slipway doctor --fix --name ${cluster.name}" makes it again. If you removed it on purpose, delete ${file} in the cluster's folder.`,
    }));
}
