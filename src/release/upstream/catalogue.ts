import { SlipwayError } from '../../base/errors.ts';
import { compareVersions, minorOf } from '../../spec/versions.ts';
import { urlFrom } from './proxy.ts';
import type { ImageName } from './registry.ts';
import type { Mirror } from './site.ts';

const servers = {
  SLIPWAY_KUBERNETES_MIRROR: 'https://dl.k8s.io',
  SLIPWAY_CONTAINERD_MIRROR: 'https://github.com/containerd/containerd/releases/download',
  SLIPWAY_REGISTRY_MIRROR: 'https://registry.k8s.io',
  SLIPWAY_DOCKER_HUB_MIRROR: 'https://registry-1.docker.io',
  SLIPWAY_NVIDIA_MIRROR: 'https://download.nvidia.com/XFree86',
  SLIPWAY_SGX_MIRROR: 'https://download.01.org/intel-sgx/sgx-dcap',
};

export function mirrorOf(variable: keyof typeof servers, env: NodeJS.ProcessEnv): Mirror {
  return { variable, url: urlFrom(variable, env[variable]?.trim() || servers[variable], 'https') };
}

// What kubeadm installs, from each minor on. The digests are those of the image promoter's manifests in the
// kubernetes/k8s.io repository; where none stands, the tag is looked up once.
const etcd = {
  '1.29': 'etcd:3.5.16-0@sha256:c6a9d11cc5c04b114ccdef39a9265eeef818e3d02f5359be035ae784097fdec5',
  // Later than kubeadm's, as only a 3.5 this late may be upgraded to 3.6.
  '1.33': 'etcd:3.5.26-0',
  '1.34': 'etcd:3.6.5-0',
  '1.35': 'etcd:3.6.6-0',
  '1.36': 'etcd:3.6.8-0',
  '1.37': 'etcd:3.7.0-0',
};
const coredns = {
  '1.29': 'coredns/coredns:v1.11.1@sha256:1eeb4c7316bacb1d4c8ead65571cd92dd21e27359f0d4917f1a5822a73b75db1',
  '1.30': 'coredns/coredns:v1.11.3@sha256:9caabbf6238b189a65d0d6e6ac138de60d6a1c419e5a341fbbb7c78382559c6e',
  '1.33': 'coredns/coredns:v1.12.0@sha256:40384aa1f5ea6bfdc77997d243aec73da05f27aed0c5e9d65bfa98933c519d97',
  '1.34': 'coredns/coredns:v1.12.1@sha256:e8c262566636e6bc340ece6473b0eed193cad045384401529721ddbe6463d31c',
  '1.35': 'coredns/coredns:v1.13.1@sha256:9b9128672209474da07c91439bf15ed704ae05ad918dd6454e5b6ae14e35fee6',
  '1.36': 'coredns/coredns:v1.14.2',
  '1.37': 'coredns/coredns:v1.14.6',
};
/** Kubernetes 1.35 is the last to support the node image's containerd 1.7. */
const containerd = { '1.36': '2.3.5' };

export interface Companions {
  etcd: ImageName;
  coredns: ImageName;
  /** None where the node image's will do. */
  containerd: string | undefined;
}

/** What goes with a version of Kubernetes. A minor that is newer than the tables gets their last row. */
export function companionsOf(version: string, env: NodeJS.ProcessEnv): Companions {
  const row = (table: Record<string, string>): string =>
    Object.entries(table).findLast(([minor]) => compareVersions(minor, minorOf(version)) <= 0)?.[1] ?? '';
  const chosen = {
    etcd: imageFrom('SLIPWAY_ETCD_IMAGE', env, row(etcd)),
    coredns: imageFrom('SLIPWAY_COREDNS_IMAGE', env, row(coredns)),
    containerd: env.SLIPWAY_CONTAINERD_VERSION?.replace(/^v/, '') || row(containerd) || undefined,
  };
  if (!/^v?\d+\.\d+\.\d+/.test(chosen.etcd.tag)) {
    throw badSetting('SLIPWAY_ETCD_IMAGE', "an image whose tag starts with etcd's version, such as etcd:3.6.5-0");
  }
  if (chosen.containerd && !/^\d+\.\d+\.\d+$/.test(chosen.containerd)) {
    throw badSetting('SLIPWAY_CONTAINERD_VERSION', 'a version, such as 2.3.5');
  }
  return chosen;
}

/** Debian rebuilds it every few weeks. It lends only its apt: none of its files get into the node image. */
export function debianImage(env: NodeJS.ProcessEnv): ImageName {
  return imageFrom('SLIPWAY_DEBIAN_IMAGE', env, 'library/debian:trixie-slim');
}

function imageFrom(variable: string, env: NodeJS.ProcessEnv, usual: string): ImageName {
  const pattern = /^([a-z0-9][\w.-]*(?:\/[a-z0-9][\w.-]*)*):(\w[\w.-]*)(?:@sha256:([0-9a-f]{64}))?$/;
  const [, repository, tag, sha256] = pattern.exec(env[variable] || usual) ?? [];
  if (repository && tag) return { repository, tag, sha256 };
  throw badSetting(variable, `a repository and a tag with no registry before them, such as ${usual.split('@')[0]}`);
}

function badSetting(variable: string, expected: string): SlipwayError {
  return new SlipwayError('invalid-variable', `${variable} must be ${expected}.`, { kind: 'usage' });
}
