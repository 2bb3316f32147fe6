import { isDeepStrictEqual } from 'node:util';
import { stringify } from 'smol-toml';
import { asText, isJsonObject, type Json } from '../../base/json.ts';
import { containerdConfigVersion, criPlugin, parsePatch, tableAt } from '../containerd-patches.ts';
import { errorAt, type Finding, orFinding, type Path, quote, warningAt } from '../findings.ts';
import { parseEmbedded } from '../input/embedded.ts';
import { asMergePatch } from '../kubeadm-json-patches.ts';
import type { KubeadmPatch } from '../spec.ts';
import type { KindConfig, KindNode } from './kind.ts';
import { Placed } from './placed.ts';

export type PlacedPatch = Placed<KubeadmPatch>;

const kubeadmVersions = ['v1beta2', 'v1beta3', 'v1beta4'].map((version) => `kubeadm.k8s.io/${version}`);

const apiVersions = new Map([
  ['ClusterConfiguration', kubeadmVersions],
  ['InitConfiguration', kubeadmVersions],
  ['JoinConfiguration', kubeadmVersions],
  ['KubeletConfiguration', ['kubelet.config.k8s.io/v1beta1']],
  ['KubeProxyConfiguration', ['kubeproxy.config.k8s.io/v1alpha1']],
]);

/** kubeadm takes these from the first control plane, and hands them to every other node. */
const sharedKinds = ['ClusterConfiguration', 'KubeletConfiguration', 'KubeProxyConfiguration'];

/** The patches that take effect in kind, as merge patches: those for all nodes, and each node's own. */
export function readKubeadmPatches(
  config: KindConfig,
  findings: Finding[],
): { shared: PlacedPatch[]; own: PlacedPatch[][] } {
  const read = (owner: KindConfig | KindNode, path: Path, earlier: PlacedPatch[]): PlacedPatch[] => {
    const patches: PlacedPatch[] = [];
    const before = earlier.map(({ value }) => value);
    for (const { value, from } of writtenPatches(owner, path, findings)) {
      const mismatch = whyUnmatched(value, config);
      const patch = mismatch ? undefined : orFinding(findings, from, () => asMergePatch(value, before));
      if (mismatch)
        findings.push(warningAt(from, 'patch-matches-nothing', `${mismatch}, so this patch matches nothing.`));
      if (!patch) continue;
      before.push(patch);
      patches.push(new Placed(patch, from));
    }
    return patches;
  };
  const general = read(config, [], []);
  const byNode = config.nodes.map((node, index) => read(node, ['nodes', index], general));
  const first = config.nodes.findIndex(({ role }) => role === 'control-plane');
  const shared = [...general, ...(byNode[first] ?? []).filter(({ value }) => sharedKinds.includes(value.kind))];
  const own = byNode.map((patches, index) =>
    patches.filter(({ value, from }) => {
      const wanted = index === first ? 'InitConfiguration' : 'JoinConfiguration';
      // A kind that is unknown is kept for the check that suggests the right one.
      if (value.kind === wanted || !apiVersions.has(value.kind)) return true;
      if (sharedKinds.includes(value.kind) && shared.some((patch) => isDeepStrictEqual(patch.value, value)))
        return false;
      const reason =
        index === first
          ? 'The first control plane does not join'
          : `${value.kind} is read only on the first control plane`;
      const advice = sharedKinds.includes(value.kind) ? 'Move it to the top level.' : `Patch ${wanted}.`;
      findings.push(warningAt(from, 'no-effect', `${reason}, so this patch has no effect, as in kind. ${advice}`));
      return false;
    }),
  );
  return { shared, own };
}

function* writtenPatches(owner: KindConfig | KindNode, path: Path, findings: Finding[]): Generator<PlacedPatch> {
  for (const [index, text] of owner.kubeadmConfigPatches.entries()) {
    const from = [...path, 'kubeadmConfigPatches', index];
    for (const patch of orFinding(findings, from, () => parseEmbedded(text)) ?? []) {
      if (!isJsonObject(patch)) findings.push(errorAt(from, 'invalid-patch', 'A merge patch is a map of fields.'));
      else yield new Placed({ ...patch, kind: typeof patch.kind === 'string' ? patch.kind : '' }, from);
    }
  }
  for (const [index, { group, version, kind, patch }] of owner.kubeadmConfigPatchesJSON6902.entries()) {
    const from = [...path, 'kubeadmConfigPatchesJSON6902', index];
    const jsonPatch = operationsIn(patch, [...from, 'patch'], findings);
    const apiVersion = [group, version].filter(Boolean).join('/');
    yield new Placed<KubeadmPatch>({ ...(apiVersion && { apiVersion }), kind, jsonPatch }, from);
  }
}

function operationsIn(text: string, path: Path, findings: Finding[]): Json {
  return orFinding(findings, path, () => parseEmbedded(text))?.flat() ?? [];
}

function whyUnmatched({ kind, apiVersion }: KubeadmPatch, config: KindConfig): string | undefined {
  if (kind === '') return 'It has no line such as "kind: ClusterConfiguration"';
  if (kind === 'KubeProxyConfiguration' && config.networking.kubeProxyMode === 'none') return 'There is no kube-proxy';
  if (!apiVersion || (apiVersions.get(kind)?.includes(asText(apiVersion)) ?? true)) return undefined;
  return `${kind} has no version ${quote(asText(apiVersion))}`;
}

export function readContainerdPatches(config: KindConfig, findings: Finding[]): Placed[] {
  const merges = config.containerdConfigPatches.flatMap((text, index) => {
    const from = ['containerdConfigPatches', index];
    const patch = orFinding(findings, from, () => parsePatch(text));
    if (!patch) return [];
    if (patch.version !== undefined && patch.version !== BigInt(containerdConfigVersion)) {
      const message = `The patch is for config version ${asText(patch.version)} and the nodes use version ${containerdConfigVersion}, so it is skipped, as in kind.`;
      findings.push(warningAt(from, 'patch-matches-nothing', message));
      return [];
    }
    const runtimes = tableAt(patch, 'plugins', criPlugin, 'containerd', 'runtimes');
    const options = Object.keys(runtimes).map((name) => tableAt(runtimes, name, 'options'));
    if (!options.some(({ SystemdCgroup }) => SystemdCgroup === true)) return [new Placed(text, from)];
    for (const table of options) delete table.SystemdCgroup;
    findings.push(
      warningAt(from, 'no-effect', "SystemdCgroup has no effect: slipway's nodes use the cgroupfs driver."),
    );
    return [new Placed(stringify(patch, { numbersAsFloat: true }), from)];
  });
  const operations = config.containerdConfigPatchesJSON6902.map((text, index) => {
    const from = ['containerdConfigPatchesJSON6902', index];
    return new Placed({ jsonPatch: new Placed(operationsIn(text, from, findings), from) }, from);
  });
  return [...merges, ...operations];
}
