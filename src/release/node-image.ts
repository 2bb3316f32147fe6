import { createHash } from 'node:crypto';
import { readResource } from '../base/resources.ts';

export const suite = 'trixie';

/**
 * The root file system of every machine: Debian with systemd, containerd and etcd, but no Kubernetes.
 * Bundles and clusters keep the image that they were made with, so what uses a package that is added must look for it.
 */
export const nodePackages = [
  ...['base-files', 'base-passwd', 'bash', 'dash', 'coreutils', 'findutils', 'grep', 'sed', 'mawk', 'tar', 'gzip'],
  ...['diffutils', 'hostname', 'util-linux', 'mount', 'libc-bin', 'ncurses-base', 'procps', 'netbase', 'curl'],
  ...['systemd', 'systemd-sysv', 'ca-certificates', 'iproute2', 'iptables', 'nftables', 'conntrack'],
  ...['containerd', 'runc', 'containernetworking-plugins', 'etcd-server', 'etcd-client', 'haproxy'],
  ...['catatonit', 'busybox-static', 'slirp4netns', 'nodejs', 'docker-registry', 'kmod', 'ipset', 'keepalived'],
];

/** A node image that was built in an engine is this one file in its cache entry, in place of a tree. */
export const nodeArchiveName = 'node-image.tar';

/** What the built-in images are made of. These lie beside the archive too. */
export const imageFiles = {
  pause: 'usr/bin/catatonit',
  busybox: 'usr/bin/busybox',
  applets: 'usr/share/busybox-applets',
};

/** The name changes with the recipe, so the cache never serves an image that was made for another release. */
export async function nodeImageName(form: 'image' | 'archive' = 'image'): Promise<string> {
  const recipe = createHash('sha256').update(nodePackages.join(' '));
  recipe.update(await readResource('finish-image.sh'));
  return `node-${form}-${recipe.digest('hex').slice(0, 10)}`;
}
