import { type Finding, noEffect, quote, refusal } from '../../findings.ts';
import { type DraftObject, Placed } from '../placed.ts';
import { draftFlags, type FlagDraft, itemsOf } from './flags.ts';
import { hasGpus } from './groups.ts';
import type { Part, Sections } from './part.ts';
import { locationOf } from './provider.ts';

/** A kubelet's flags, apart from those that are fields of a slipway config. */
export interface KubeletDraft {
  flags: FlagDraft;
  labels: DraftObject;
  taints: Placed[] | undefined;
  domain: Placed | undefined;
}

export function draftKubelet(map: Part<Record<string, string>>, version: string, findings: Finding[]): KubeletDraft {
  const all = draftFlags('kubelet', map, version, findings);
  const { 'node-labels': labels, 'register-with-taints': taints, 'cluster-domain': domain, ...flags } = all;
  const pairs = itemsOf(labels?.value ?? '').map((label) => label.split(/=(.*)/));
  return {
    flags,
    labels: Object.fromEntries(pairs.map(([key, value = '']) => [key, new Placed(value, labels?.from ?? [])])),
    // Control planes get today's taint in place of aks-engine's.
    taints:
      taints &&
      itemsOf(taints.value)
        .filter((taint) => !/^node-role\.kubernetes\.io\/(master|control-plane)\b/.test(taint))
        .map((taint) => new Placed(taint, taints.from)),
    domain,
  };
}

export type NodeDraft = Pick<KubeletDraft, 'labels' | 'taints'> & { kubeadmPatches: DraftObject[] };

/** The labels, taints and patches that give a group its own kubelet flags and those of the cluster. */
export function draftNodeSettings(
  own: KubeletDraft,
  cluster: KubeletDraft,
  kinds: string[],
  findings: Finding[],
): NodeDraft {
  if (own.domain && own.domain.value !== (cluster.domain?.value ?? 'cluster.local')) {
    findings.push(noEffect(own.domain.from, 'a cluster has one domain, which orchestratorProfile gives'));
  }
  const differing = Object.entries(own.flags).filter(([name, { value }]) => cluster.flags[name]?.value !== value);
  const nodeRegistration = { kubeletExtraArgs: Object.fromEntries(differing) };
  return {
    labels: { ...cluster.labels, ...own.labels },
    taints: own.taints ?? cluster.taints,
    kubeadmPatches: differing.length > 0 ? kinds.map((kind) => ({ kind, nodeRegistration })) : [],
  };
}

/** The API server's flags for tokens of Entra ID, and the binding of its administrators. */
function draftSignIn(sections: Sections, findings: Finding[]): { flags: DraftObject; manifests: DraftObject[] } {
  const profile = sections.properties.below('aadProfile');
  const { serverAppID, tenantID, adminGroupID } = profile.fields;
  if (!serverAppID || !tenantID) {
    if (serverAppID ?? tenantID ?? adminGroupID)
      findings.push(refusal(profile.path, 'it needs both serverAppID and tenantID'));
    return { flags: {}, manifests: [] };
  }
  const issuer = locationOf(sections)?.startsWith('china') ? 'sts.chinacloudapi.cn' : 'sts.windows.net';
  const apiGroup = 'rbac.authorization.k8s.io';
  const binding = {
    apiVersion: `${apiGroup}/v1`,
    kind: 'ClusterRoleBinding',
    metadata: { name: 'aad-default-admin-group' },
    roleRef: { apiGroup, kind: 'ClusterRole', name: 'cluster-admin' },
    subjects: [{ apiGroup, kind: 'Group', name: adminGroupID }],
  };
  return {
    flags: {
      'oidc-issuer-url': profile.at('tenantID', `https://${issuer}/${tenantID}/`),
      'oidc-client-id': profile.at('serverAppID', `spn:${serverAppID}`),
      'oidc-username-claim': 'oid',
      'oidc-groups-claim': 'groups',
    },
    manifests: adminGroupID ? [binding] : [],
  };
}

/** Every component's flags, and the manifests that go with them. */
export function draftComponents(
  sections: Sections,
  kubelet: KubeletDraft,
  version: string,
  findings: Finding[],
): { flags: DraftObject; cloudControllerFlags: FlagDraft; manifests: DraftObject[] } {
  const { config } = sections;
  const signIn = draftSignIn(sections, findings);
  const controllerManager = draftFlags('controllerManager', config.below('controllerManagerConfig'), version, findings);
  // Routes have moved to the cloud controller since such models were written.
  const routes = controllerManager['route-reconciliation-period'];
  return {
    flags: {
      apiServer: { ...signIn.flags, ...draftFlags('apiServer', config.below('apiServerConfig'), version, findings) },
      controllerManager,
      scheduler: draftFlags('scheduler', config.below('schedulerConfig'), version, findings),
      etcd: {
        'quota-backend-bytes': config.at('etcdStorageLimitGB', (config.fields.etcdStorageLimitGB ?? 0) * 2 ** 30),
      },
      kubelet: {
        'max-pods': config.at('maxPods'),
        'image-gc-high-threshold': config.at('gchighthreshold'),
        'image-gc-low-threshold': config.at('gclowthreshold'),
        ...kubelet.flags,
      },
    },
    cloudControllerFlags: {
      ...(routes && { 'route-reconciliation-period': routes }),
      ...draftFlags('cloudController', config.below('cloudControllerManagerConfig'), version, findings),
    },
    manifests: signIn.manifests,
  };
}

const switchable = ['azuredisk-csi-driver', 'coredns', 'kube-proxy', 'nvidia-device-plugin'] as const;

/** What these do, every cluster of slipway's has. */
const builtIn = ['azure-cloud-provider', 'azure-storage-classes', 'cloud-node-manager', 'ip-masq-agent'];

/** The add-ons that the model turns off. Those that slipway lacks are reported. */
export function disabledAddons(sections: Sections, findings: Finding[]): Map<(typeof switchable)[number], Placed> {
  const { config, master, properties } = sections;
  const disabled = new Map<(typeof switchable)[number], Placed>();
  for (const addon of config.items('addons')) {
    const { name = '', enabled } = addon.fields;
    const known = switchable.find((one) => one === name);
    if (known) {
      if (enabled === false) disabled.set(known, new Placed(false, addon.pathOf('enabled')));
      else if (known === 'nvidia-device-plugin' && ![master, ...properties.items('agentPoolProfiles')].some(hasGpus))
        findings.push(noEffect(addon.path, 'no vmSize has NVIDIA GPUs'));
    } else if (builtIn.includes(name)) {
      if (enabled === false) findings.push(noEffect(addon.pathOf('enabled'), `what ${name} does is always on`));
    } else if (enabled !== false) {
      findings.push(noEffect(addon.path, `slipway does not install ${quote(name)}, so apply its manifests yourself`));
    }
  }
  return disabled;
}
