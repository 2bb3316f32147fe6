import { kubeletLogins } from '../assets/mirrors.ts';
import type { ArchiveEntry } from '../base/archive.ts';
import type { ClusterSpec } from '../spec/spec.ts';
import { readable, secret } from './entries.ts';

const trustFolder = '/etc/containerd/trust';

/** The variable replaces Go's own list, so that follows ours. The host's store stays as it is. */
const trustSetting = `[Service]\nEnvironment=SSL_CERT_DIR=${trustFolder}:/etc/ssl/certs:/etc/pki/tls/certs\n`;

/** The pull secret and the trust bundle. Mirrors are part of containerd's config. */
export function registryAccessFiles(spec: ClusterSpec): ArchiveEntry[] {
  const logins = kubeletLogins(spec);
  return [
    ...(logins ? [secret('/var/lib/kubelet/config.json', logins)] : []),
    ...(spec.trustBundle
      ? [
          readable(`${trustFolder}/bundle.pem`, spec.trustBundle),
          readable('/etc/systemd/system/containerd.service.d/slipway-trust.conf', trustSetting),
        ]
      : []),
  ];
}
