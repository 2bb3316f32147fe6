/** Kinds that Kubernetes stops serving at one API version. */
export interface Removal {
  apiVersion: string;
  kinds: string[];
  /** A minor. */
  removedIn: string;
  /** The API version to use instead. */
  successor: string;
}

const policies = ['ValidatingAdmissionPolicy', 'ValidatingAdmissionPolicyBinding'];
const addresses = ['IPAddress', 'ServiceCIDR'];
const devices = ['DeviceClass', 'ResourceClaim', 'ResourceClaimTemplate', 'ResourceSlice'];

/** As the API servers of 1.29 to 1.34 declare them. Of later ones, a server's own metrics tell. */
export const removals: readonly Removal[] = (
  [
    ['1.32', 'flowcontrol.apiserver.k8s.io', 'v1beta3', 'v1', ['FlowSchema', 'PriorityLevelConfiguration']],
    ['1.32', 'admissionregistration.k8s.io', 'v1alpha1', 'v1', policies],
    ['1.33', 'networking.k8s.io', 'v1alpha1', 'v1', addresses],
    ['1.34', 'admissionregistration.k8s.io', 'v1beta1', 'v1', policies],
    // These went before the release that they named.
    ['1.34', 'resource.k8s.io', 'v1alpha3', 'v1', devices],
    ['1.35', 'storage.k8s.io', 'v1alpha1', 'v1', ['VolumeAttributesClass']],
    ['1.37', 'storage.k8s.io', 'v1beta1', 'v1', ['VolumeAttributesClass']],
    ['1.37', 'networking.k8s.io', 'v1beta1', 'v1', addresses],
    ['1.38', 'resource.k8s.io', 'v1beta1', 'v1', devices],
    ['1.39', 'resource.k8s.io', 'v1beta2', 'v1', devices],
  ] as const
).map(([removedIn, group, version, next, kinds]) => ({
  apiVersion: `${group}/${version}`,
  kinds: [...kinds],
  removedIn,
  successor: `${group}/${next}`,
}));

/** A deprecated API that a server has been asked for since it started. */
export interface DeprecatedUse {
  apiVersion: string;
  resource: string;
  removedIn: string;
  /** The garbage collector and tools that walk every API only read and delete. */
  isWritten: boolean;
}

/** Reads one API server's metrics. APIs that are deprecated but have no end are left out. */
export function deprecatedUsesIn(metrics: string): DeprecatedUse[] {
  const samples = (name: string): Partial<Record<string, string>>[] =>
    metrics
      .split('\n')
      .filter((line) => line.startsWith(`${name}{`))
      .map((line) => Object.fromEntries([...line.matchAll(/(\w+)="((?:[^"\\]|\\.)*)"/g)].map((pair) => pair.slice(1))));
  const writes = samples('apiserver_request_total').filter(({ verb = '' }) => /^(POST|PUT|PATCH|APPLY)$/.test(verb));
  return samples('apiserver_requested_deprecated_apis').flatMap(
    ({ group, version, resource = '', removed_release }) => {
      if (!removed_release || !/^\d+\.\d+$/.test(removed_release)) return [];
      const isWritten = writes.some(
        (one) => one.group === group && one.version === version && one.resource === resource,
      );
      return [
        { apiVersion: [group, version].filter(Boolean).join('/'), resource, removedIn: removed_release, isWritten },
      ];
    },
  );
}
