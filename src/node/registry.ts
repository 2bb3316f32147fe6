import type { Assets } from '../assets/graph.ts';
import { registryConfig, registryInCluster } from '../assets/registry.ts';
import type { Task } from '../base/events.ts';
import type { Machine } from '../providers/provider.ts';
import { hostsFile } from '../spec/containerd-hosts.ts';
import { readable } from './entries.ts';
import { runScript } from './scripts.ts';
import { serviceUnit } from './units.ts';

const configPath = '/etc/kubernetes/slipway/registry.yaml';

/** Has a node pull from the registry under the names that the host knows it by. The first control plane also runs it. */
export async function installRegistry(machine: Machine, assets: Assets, hostPort: number, task: Task): Promise<void> {
  const { topology } = assets.inputs;
  const address = registryInCluster(topology);
  const files = [`localhost:${hostPort}`, `127.0.0.1:${hostPort}`, address]
    .map((name) => hostsFile(name, [`http://${address}`]))
    .map(({ path, content }) => readable(path, content));
  const runsIt = machine.name === topology.controlPlanes[0].name;
  if (runsIt) {
    const command = ['/usr/bin/docker-registry', 'serve', configPath];
    files.push(readable(configPath, await assets.get(registryConfig)), serviceUnit('registry', { command }));
  }
  const purpose = `set up the registry on ${machine.name}`;
  await runScript(machine, { script: 'start.sh', args: runsIt ? ['registry'] : [], files, purpose }, task);
}
