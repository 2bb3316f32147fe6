import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';

/** A folder of the user's with an install-config for one control plane and one worker. */
export function installFolder(user, platform, baseDomain, more = {}) {
  const folder = join(user.folder, 'install');
  mkdirSync(folder, { recursive: true });
  const config = {
    apiVersion: 'v1',
    baseDomain,
    metadata: { name: 'demo' },
    controlPlane: { name: 'master', replicas: 1 },
    compute: [{ name: 'worker', replicas: 1 }],
    platform,
    pullSecret: '{"auths":{}}',
    ...more,
  };
  writeFileSync(join(folder, 'install-config.yaml'), stringify(config));
  return folder;
}
