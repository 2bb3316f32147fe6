import { hasCloudBalancer } from '../assets/cloud-balancer.ts';
import type { AssetInputs } from '../assets/graph.ts';
import type { Task } from '../base/events.ts';
import type { Machine } from '../providers/provider.ts';
import { systemFolder } from '../release/layout.ts';
import { apiReadiness } from '../spec/addresses.ts';
import { runScript, scriptEntry, scriptsFolder } from './scripts.ts';
import { serviceUnit } from './units.ts';

const service = 'slipway-readiness';

/**
 * Has a cloud's control plane tell its balancers, over plain HTTP, whether its API is ready. Some cannot ask over TLS,
 * none can sign in, and an open port says nothing of an API server that is starting or about to stop.
 */
export async function installReadiness(machine: Machine, { spec }: AssetInputs, task: Task): Promise<void> {
  if (!hasCloudBalancer(spec)) return;
  const home = `${scriptsFolder}/readiness`;
  const server = [`${systemFolder}/usr/bin/busybox`, 'httpd', '-f', '-u', '65534:65534'];
  const files = [
    await scriptEntry('api-ready.sh'),
    { ...(await scriptEntry('readiness.sh')), path: home + apiReadiness.path },
    serviceUnit(service, { command: [...server, '-p', String(apiReadiness.port), '-h', home] }),
  ];
  const purpose = `answer the balancers' probes on ${machine.name}`;
  await runScript(machine, { script: 'start.sh', args: [service], files, purpose }, task);
}
