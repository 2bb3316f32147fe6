// What the providers of AWS, Google Cloud and vSphere, which write the Secret, and the manifests, which mount it, agree on.

/** It holds the cluster's id and the proxy. On a cloud it holds no credential, as the machines' own identity serves. */
export const cloudSecretName = 'cloud-provider';

/** Where pods have it. */
export const cloudSecretFolder = '/etc/kubernetes/cloud';

export const cloudSecretKeys = {
  config: 'cloud.conf',
  /** What the disk driver puts on each disk, as `key=value,key=value`. */
  diskTags: 'DISK_TAGS',
  clusterId: 'CLUSTER_ID',
} as const;

export function iniText(text: string): string {
  return `"${text.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;
}

/** In the dialect of Go's gcfg. */
export function iniSection(title: string, values: Record<string, string | undefined>): string {
  const lines = Object.entries(values).flatMap(([key, value]) =>
    value === undefined ? [] : `${key} = ${iniText(value)}\n`,
  );
  return `[${title}]\n${lines.join('')}`;
}

export function tagList(tags: Record<string, string>): string {
  return Object.entries(tags)
    .map((tag) => tag.join('='))
    .join(',');
}
