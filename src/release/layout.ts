import type { JsonObject } from '../base/json.ts';

export const imageRepository = 'localhost/slipway';
export const pauseImage = `${imageRepository}/pause:1`;
export const busyboxImage = `${imageRepository}/busybox:1`;
/** The agent needs none of Kubernetes' programs, so its pods outlast an upgrade. */
export const agentImage = `${imageRepository}/agent:1`;

/** All that slipway brings to a machine lies below this. */
export const installFolder = '/opt/slipway';

/** The node image's files. On a machine that runs that image, only a link to its `usr`. */
export const systemFolder = `${installFolder}/system`;

/** On a machine with a system of its own, the node image's programs, made to run there. */
export const toolsFolder = `${installFolder}/bin`;

export const systemPath = `${toolsFolder}:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin`;

/** Where a node has the programs of a Kubernetes version. */
export function programsFolder(version: string): string {
  return `${installFolder}/${version}`;
}

/** Where a provider may show a machine every version's programs, so that none has to be sent. */
export const sharedProgramsFolder = `${installFolder}/shared`;

export function programImage(component: string, version: string): string {
  return `${imageRepository}/${component}:v${version}`;
}

/** What a pod must mount to run a `programImage`, or with no version the `agentImage`. */
export function programMounts(version?: string): { volumes: JsonObject[]; volumeMounts: JsonObject[] } {
  const folders = [
    { name: 'slipway-usr', path: `${systemFolder}/usr`, mountPath: '/usr' },
    ...(version
      ? [{ name: 'slipway-programs', path: programsFolder(version), mountPath: programsFolder(version) }]
      : []),
  ];
  return {
    volumes: folders.map(({ name, path }) => ({ name, hostPath: { path, type: 'Directory' } })),
    volumeMounts: folders.map(({ name, mountPath }) => ({ name, mountPath, readOnly: true })),
  };
}
