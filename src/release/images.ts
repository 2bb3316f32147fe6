import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { type ArchiveEntry, packArchive } from '../base/archive.ts';
import { digestOf } from '../base/digest.ts';
import { readResource } from '../base/resources.ts';
import { agentImage, busyboxImage, imageRepository, pauseImage, programImage, programsFolder } from './layout.ts';
import { imageFiles } from './node-image.ts';
import { componentVersions, packagesOf, type Release } from './release.ts';
import type { Architecture } from './target.ts';

interface Image {
  names: string[];
  files: ArchiveEntry[];
  config: { Entrypoint?: string[]; Cmd?: string[]; Env?: string[] };
}

const accounts: ArchiveEntry[] = [
  { path: 'etc', folder: true, mode: 0o755 },
  { path: 'etc/passwd', mode: 0o644, content: 'root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/:/bin/false\n' },
  { path: 'etc/group', mode: 0o644, content: 'root:x:0:\nnobody:x:65534:\n' },
  { path: 'root', folder: true, mode: 0o700 },
  { path: 'tmp', folder: true, mode: 0o1777 },
];

/** An OCI archive of the images that every node holds. */
export async function builtInImages(release: Release): Promise<Buffer> {
  return packImages([await pause(release), await busybox(release), await programs(release)], release.architecture);
}

/** Those whose pods run the node's programs. */
export function builtInImageNames(release: Release): string[] {
  const { etcd } = componentVersions(packagesOf(release));
  const components = ['kube-apiserver', 'kube-controller-manager', 'kube-scheduler', 'kube-proxy', 'coredns'];
  return [
    ...components.map((name) => programImage(name, release.version)),
    `${imageRepository}/etcd:${etcd}`,
    agentImage,
  ];
}

async function pause(release: Release): Promise<Image> {
  const content = await readFile(join(release.nodeImage.root, imageFiles.pause));
  return {
    names: [pauseImage],
    files: [{ path: 'pause', content, mode: 0o755 }],
    config: { Entrypoint: ['/pause', '-P'] },
  };
}

async function busybox(release: Release): Promise<Image> {
  const program = join(release.nodeImage.root, imageFiles.busybox);
  const applets = (await readFile(join(release.nodeImage.root, imageFiles.applets), 'utf8'))
    .split('\n')
    .filter((name) => name && name !== 'busybox');
  return {
    names: [busyboxImage],
    files: [
      ...accounts,
      { path: 'bin', folder: true, mode: 0o755 },
      { path: 'bin/busybox', content: await readFile(program), mode: 0o755 },
      ...applets.map((name) => ({ path: `bin/${name}`, linkTo: 'busybox' })),
    ],
    config: { Cmd: ['sh'], Env: ['PATH=/bin'] },
  };
}

/** Holds no program. Its pods mount the node's programs, so no node unpacks or stores them a second time. */
async function programs(release: Release): Promise<Image> {
  const afterApi = await readResource('after-api.sh');
  return {
    names: builtInImageNames(release),
    files: [
      ...accounts,
      ...['bin', 'sbin', 'lib', 'lib64'].map((path) => ({ path, linkTo: `usr/${path}` })),
      { path: 'after-api', folder: true, mode: 0o755 },
      ...['kube-controller-manager', 'kube-scheduler'].map((name) => ({
        path: `after-api/${name}`,
        content: afterApi,
        mode: 0o755,
      })),
    ],
    // At the default of 100, collecting garbage takes a quarter of the control plane's start.
    config: { Env: ['GOGC=200', `PATH=/after-api:${programsFolder(release.version)}/bin:/usr/sbin:/usr/bin`] },
  };
}

function packImages(images: Image[], architecture: Architecture): Buffer {
  const blobs: ArchiveEntry[] = [];
  const store = (type: string, content: Buffer | string): { mediaType: string; digest: string; size: number } => {
    const hash = digestOf(content);
    blobs.push({ path: `blobs/sha256/${hash}`, content, mode: 0o644 });
    return {
      mediaType: `application/vnd.oci.image.${type}`,
      digest: `sha256:${hash}`,
      size: Buffer.byteLength(content),
    };
  };
  const manifests = images.flatMap((image) => {
    const layer = store('layer.v1.tar', packArchive(image.files));
    const rootfs = { type: 'layers', diff_ids: [layer.digest] };
    const config = store('config.v1+json', JSON.stringify({ architecture, os: 'linux', config: image.config, rootfs }));
    const manifest = store('manifest.v1+json', JSON.stringify({ schemaVersion: 2, config, layers: [layer] }));
    return image.names.map((name) => ({ ...manifest, annotations: { 'io.containerd.image.name': name } }));
  });
  return packArchive([
    { path: 'oci-layout', content: JSON.stringify({ imageLayoutVersion: '1.0.0' }), mode: 0o644 },
    { path: 'index.json', content: JSON.stringify({ schemaVersion: 2, manifests }), mode: 0o644 },
    ...blobs,
  ]);
}
