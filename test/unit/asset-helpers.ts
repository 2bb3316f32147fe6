import type { AssetInputs } from '../../src/assets/graph.ts';
import { topologyOf } from '../../src/assets/topology.ts';
import { loadSpec } from '../../src/spec/load.ts';

/** For a config on a host with 8 CPUs and 16 GiB. */
export async function inputsFor(config: object): Promise<AssetInputs> {
  const { spec } = await loadSpec({ config }, { checkHost: false });
  return {
    spec,
    topology: topologyOf(spec),
    versions: { kubernetes: '1.34.3', etcd: '3.5.16' },
    traits: { userNamespace: true, openFiles: 20_000, visibleCpus: 8, visibleMemoryBytes: 16 * 2 ** 30 },
  };
}
