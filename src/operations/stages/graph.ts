import { bootDocuments } from '../../assets/boot/documents.ts';
import { type Asset, Assets, textAsset } from '../../assets/graph.ts';
import { publishedKubeadmConfig } from '../../assets/kubelet.ts';
import { adminClient, superAdminClient } from '../../assets/pki.ts';
import { registryConfig } from '../../assets/registry.ts';
import { topologyOf } from '../../assets/topology.ts';
import { settingsFrom } from '../../base/settings.ts';
import { balancerFiles } from '../../node/files.ts';
import { machineOrigin } from '../../spec/providers.ts';
import type { ClusterSpec } from '../../spec/spec.ts';
import { folderFiles, machineFiles } from '../cluster-files.ts';
import { withNoCluster } from '../fetch.ts';
import { findWanted, type StageOptions } from './config.ts';

/**
 * Makes every asset in memory, and gives in DOT what each was seen to ask for. What only a machine or a download could
 * tell is made up, as it changes no edge. With no config, the graph has the targets of every kind of cluster.
 */
export async function assetGraph(options: StageOptions): Promise<string> {
  const settings = settingsFrom(options.env);
  const { spec } = await findWanted(options, settings, () => {});
  const assets = new Assets(undefined, {
    spec,
    topology: topologyOf(spec),
    versions: { kubernetes: spec.kubernetes, etcd: '3.5.0' },
    traits: await (await withNoCluster('none', settings)).machineTraits(),
  });
  const isGeneral = [options.config, options.dir, options.name, options.provider].every((one) => one === undefined);
  const targets = targetsOf(spec, isGeneral);
  await assets.settling(() => Promise.all(targets.map((one) => assets.get(one))));
  return toDot(
    assets.needs,
    targets.map(({ path }) => path),
    Object.keys(assets.inputs),
  );
}

/** A command, as an asset that gets all that the command writes. */
function target(name: string, gets: (assets: Assets) => unknown[]): Asset<string> {
  return textAsset(`create ${name}`, (_, assets) => Promise.all(gets(assets)).then(() => ''));
}

function targetsOf(spec: ClusterSpec, isGeneral: boolean): Asset<string>[] {
  const bootsItself = machineOrigin(spec) === 'self-booting';
  const record = { id: spec.name, name: spec.name, provider: 'none', createdAt: '' } as const;
  const manifests = target('manifests', (assets) => [
    folderFiles(record, assets),
    machineFiles(assets),
    assets.get(adminClient),
    assets.get(superAdminClient),
  ]);
  const documents = bootsItself || isGeneral ? bootDocuments(spec) : [];
  const targetOf = ({ path }: Asset<string>): string =>
    path === 'single-node.ign'
      ? 'single-node-ignition-config'
      : path.endsWith('.ign')
        ? 'ignition-configs'
        : 'cloud-init';
  const boots = [...new Set(documents.map(targetOf))].map((name) =>
    target(name, (assets) =>
      [manifests, ...documents.filter((one) => targetOf(one) === name)].map((one) => assets.get(one)),
    ),
  );
  const cluster = target('cluster', (assets) =>
    bootsItself
      ? boots.map((one) => assets.get(one))
      : [
          assets.get(manifests),
          assets.get(publishedKubeadmConfig),
          assets.inputs.topology.balancer && balancerFiles(assets),
          spec.registry && assets.get(registryConfig),
        ],
  );
  return [manifests, ...boots, cluster];
}

/** An arrow leads from a thing to what is made from it. */
function toDot(needs: Assets['needs'], targets: string[], inputs: string[]): string {
  const id = (name: string): string => JSON.stringify(name);
  const edges = [...needs].flatMap(([made, sources]) =>
    [...sources]
      .filter((source) => !(targets.includes(made) && inputs.includes(source)))
      .map((source) => `${id(source)} -> ${id(made)}`),
  );
  const lines = [
    'rankdir=LR',
    'node [shape=box]',
    ...inputs.map((name) => `${id(name)} [shape=ellipse]`),
    ...targets.map((name) => `${id(name)} [style=filled]`),
    ...edges.sort(),
  ];
  return `digraph assets {\n${lines.map((line) => `  ${line};\n`).join('')}}\n`;
}
