import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';

/** A folder of the user's with an install-config for one control plane and one worker. */
export function installFolder(user, platform, baseDomain) {
  const folder = join(user.folder, 'install');
  mkdirSync(folder);
  const config = {
    apiVersion: 'v1',
    baseDomain,
    metadata: { name: 'demo' },
    controlPlane: { name: 'master', replicas: 1 },
    compute: [{ name: 'worker', replicas: 1 }],
    platform,
    pullSecret: '{"auths":{}}',
  };
  writeFileSync(join(folder, 'install-config.yaml'), stringify(config));
  return folder;
}
