import type { JsonObject } from '../../../base/json.ts';
import { type Finding, noEffect, type Path, partAt } from '../../findings.ts';

const onlyOpenShift = 'it is a setting of OpenShift, and slipway installs Kubernetes';

const asTheyAre = 'slipway leaves the machines as they boot';

/** Each field that has no effect, with the reason. `*` is any item of a list. */
const idleFields: [path: string, reason: string, honoured?: string][] = [
  ['fips', 'slipway does not turn FIPS mode on, and its programs are not FIPS builds'],
  ['credentialsMode', onlyOpenShift],
  ['operatorPublishingStrategy', onlyOpenShift],
  ['cpuPartitioningMode', onlyOpenShift],
  ['capabilities', onlyOpenShift],
  ['featureSet', onlyOpenShift],
  ['featureGates', "these are OpenShift's gates, not those of Kubernetes"],
  ['osImageStream', onlyOpenShift],
  ['publish', 'who can reach the API depends on your DNS and balancer', 'External'],
  ['additionalTrustBundlePolicy', 'nodes always trust the bundle', 'Always'],
  [
    'bootstrapInPlace.installationDisk',
    'slipway installs on the system that the machine boots, and writes no disk image',
  ],
  ['metadata.namespace', 'only the name is read'],
  ['metadata.labels', 'only the name is read'],
  ['metadata.annotations', 'only the name is read'],
  ['metadata.creationTimestamp', 'only the name is read'],
  ['controlPlane.name', 'the group is called control-plane', 'master'],
  ...['controlPlane', 'compute.*'].flatMap((pool): [string, string][] => [
    [`${pool}.hyperthreading`, asTheyAre],
    [`${pool}.diskSetup`, asTheyAre],
    [`${pool}.fencing`, onlyOpenShift],
  ]),
  ['networking.clusterNetworkMTU', "the pods' MTU follows the machines' link"],
  ['networking.ovnKubernetesConfig', onlyOpenShift],
  ['imageDigestSources.*.sourcePolicy', 'the source is tried when no mirror has an image', 'AllowContactingSource'],
  ['imageContentSources.*.sourcePolicy', 'the source is tried when no mirror has an image', 'AllowContactingSource'],
];

/** `except` are fields that do have an effect on this platform. */
export function noticeIdleFields(document: JsonObject, except: string[] = []): Finding[] {
  const expand = (paths: Path[], part: string): Path[] =>
    paths.flatMap((path): Path[] => {
      if (part !== '*') return [[...path, part]];
      const list = partAt(document, path);
      return Array.isArray(list) ? list.map((_, index) => [...path, index]) : [];
    });
  return idleFields
    .filter(([pattern]) => !except.includes(pattern))
    .flatMap(([pattern, reason, honoured]) =>
      pattern
        .split('.')
        .reduce(expand, [[]])
        .filter((path) => (partAt(document, path) ?? honoured) !== honoured)
        .map((path) => noEffect(path, reason)),
    );
}
