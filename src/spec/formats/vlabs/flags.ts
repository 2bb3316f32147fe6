import { lacksFlag, type Program } from '../../component-flags.ts';
import { lacksGate } from '../../feature-gates.ts';
import { errorAt, type Finding, type Path, quote, warningAt } from '../../findings.ts';
import * as rules from '../../rules.ts';
import { Placed } from '../placed.ts';
import type { Part } from './part.ts';

export type FlagDraft = Record<string, Placed<string>>;

type Owner = Program | 'cloudController';

const ofAll = 'cloud-provider cloud-config kubeconfig config tls-cert-file tls-private-key-file client-ca-file';
const ofControllers = `${ofAll} bind-address secure-port authentication-kubeconfig authorization-kubeconfig`;
const ofManagers = `${ofControllers} allocate-node-cidrs configure-cloud-routes cluster-cidr cluster-name controllers`;

/** What ties the components to each other and to the machine. aks-engine overrode most of these too. */
const ownFlags: Record<Owner, string> = {
  apiServer: `${ofAll} advertise-address bind-address secure-port anonymous-auth authorization-mode etcd-servers
    etcd-cafile etcd-certfile etcd-keyfile storage-backend kubelet-client-certificate kubelet-client-key
    service-account-key-file service-account-signing-key-file service-cluster-ip-range enable-bootstrap-token-auth
    proxy-client-cert-file proxy-client-key-file requestheader-client-ca-file requestheader-allowed-names`,
  controllerManager: `${ofManagers} service-cluster-ip-range root-ca-file cluster-signing-cert-file
    cluster-signing-key-file service-account-private-key-file use-service-account-credentials`,
  scheduler: ofControllers,
  cloudController: ofManagers,
  kubelet: `${ofAll} address anonymous-auth authorization-mode authentication-token-webhook bootstrap-kubeconfig
    cluster-dns cgroup-driver container-runtime-endpoint hostname-override node-ip pod-infra-container-image
    pod-manifest-path protect-kernel-defaults resolv-conf volume-plugin-dir kube-reserved-cgroup`,
};

const programs: Record<Program, string> = {
  apiServer: 'kube-apiserver',
  controllerManager: 'kube-controller-manager',
  scheduler: 'kube-scheduler',
  kubelet: 'the kubelet',
};

const retiredPlugins = [
  'PodSecurityPolicy',
  'PodPreset',
  'Initializers',
  'SecurityContextDeny',
  'PersistentVolumeLabel',
];

export function itemsOf(list: string): string[] {
  return list
    .split(',')
    .map((item) => item.trim())
    .filter(Boolean);
}

function leftOut(path: Path, code: string, why: string): Finding {
  return { ...warningAt(path, code, `${why}, so it is left out.`), onKey: true };
}

/** One of the model's flag maps, with only the flags that can be given to that version. */
export function draftFlags(
  owner: Owner,
  map: Part<Record<string, string>>,
  version: string,
  findings: Finding[],
): FlagDraft {
  const objection = (name: string, value: string, path: Path): Finding | undefined => {
    const wrong = rules.flagName(name) ?? rules.flagValue(value);
    if (wrong) return errorAt(path, 'invalid-flag', wrong);
    if (ownFlags[owner].split(/\s+/).includes(name)) return leftOut(path, 'own-flag', `slipway sets --${name} itself`);
    if (owner !== 'cloudController' && lacksFlag(owner, name, version)) {
      return leftOut(path, 'removed-flag', `In Kubernetes ${version}, ${programs[owner]} has no flag --${name}`);
    }
    // A kubelet sees the machine's other files, and the others see none.
    const isFile = owner === 'kubelet' ? /^(\/etc\/kubernetes\/|c:\\)/.test(value) : value.startsWith('/');
    return isFile ? leftOut(path, 'flag-needs-file', `--${name} names a path that slipway's nodes lack`) : undefined;
  };
  const pruned = (name: string, value: string, path: Path): string => {
    const keeping = (code: string, what: string, isGone: (item: string) => boolean): string[] => {
      for (const gone of itemsOf(value).filter(isGone)) {
        findings.push(leftOut(path, code, `Kubernetes ${version} has no ${what} ${quote(gone.replace(/=.*/, ''))}`));
      }
      return itemsOf(value).filter((item) => !isGone(item));
    };
    if (name === 'feature-gates' && owner !== 'cloudController') {
      return keeping('unknown-feature-gate', 'gate', (gate) => lacksGate(gate.replace(/\s*=.*/, ''), version)).join();
    }
    if (!name.endsWith('able-admission-plugins')) return value;
    const plugins = keeping('removed-flag', 'admission plugin', (plugin) => retiredPlugins.includes(plugin));
    // The flag takes the place of kubeadm's, which keeps a node from changing others.
    return [...new Set([...(name.startsWith('enable') ? ['NodeRestriction'] : []), ...plugins])].join();
  };

  const flags = new Map<string, Placed<string>>();
  for (const [written, value = ''] of Object.entries(map.fields)) {
    const [name, path] = [written.replace(/^-+/, ''), map.pathOf(written)];
    const finding = flags.has(name)
      ? errorAt(path, 'duplicate-key', `The flag ${name} is given twice. Keep one of the two.`)
      : objection(name, value, path);
    const kept = finding ? '' : pruned(name, value, path);
    if (finding) findings.push(finding);
    else if (kept !== '' || name !== 'feature-gates') flags.set(name, new Placed(kept, path));
  }
  return Object.fromEntries(flags);
}
