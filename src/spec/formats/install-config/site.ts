import { isJsonObject } from '../../../base/json.ts';
import { type Finding, warningAt } from '../../findings.ts';
import type { Rule } from '../../rules.ts';
import * as rules from '../../site-rules.ts';
import { type DraftObject, Placed } from '../placed.ts';
import type { InstallConfig } from './schema.ts';

/** The slipway config's proxy, trust bundle, pull secret, mirrors and SSH keys. */
export function draftSite(config: InstallConfig, findings: Finding[]): DraftObject {
  // Shared files have these scrubbed, and Kubernetes installs without them. A private key goes on, to be refused.
  const usable = (field: string, rule: Rule, loss: string, values: string[]): string[] => {
    const wrong = (value: string): string | undefined => (value.includes('PRIVATE KEY') ? undefined : rule(value));
    const reason = values.map(wrong).find(Boolean);
    if (reason) findings.push(warningAt([field], 'placeholder', `${reason} It is left out, so ${loss}.`));
    return values.filter((value) => !wrong(value));
  };
  const { pullSecret, sshKey = '', additionalTrustBundle: bundle, proxy } = config;

  const logins =
    pullSecret === undefined ? [] : [isJsonObject(pullSecret) ? JSON.stringify(pullSecret) : String(pullSecret)];
  const lines = sshKey.includes('PRIVATE KEY') ? [sshKey] : sshKey.split('\n').map((line) => line.trim());
  const keyLines = lines.filter((line) => line !== '' && !line.startsWith('#'));
  const keys = usable('sshKey', rules.sshKey, 'it opens no machine', keyLines);
  const blocks = bundle?.match(/-----BEGIN .*?(?=-----BEGIN |$)/gs) ?? (bundle ? [bundle] : []);
  const certificates = usable('additionalTrustBundle', rules.trustBundle, 'nodes do not trust it', blocks);

  const mirrors = (['imageDigestSources', 'imageContentSources'] as const).flatMap((key) =>
    config[key].map(({ source, mirrors }, index) => new Placed({ source, mirrors }, [key, index])),
  );
  const noProxy = (proxy.noProxy?.match(/[^\s,]+/g) ?? []).map((entry) => new Placed(entry, ['proxy', 'noProxy']));
  const urlAt = (key: 'httpProxy' | 'httpsProxy'): Placed | undefined =>
    proxy[key] === undefined ? undefined : new Placed(proxy[key], ['proxy', key]);
  return {
    proxy:
      Object.keys(proxy).length > 0 ? { http: urlAt('httpProxy'), https: urlAt('httpsProxy'), noProxy } : undefined,
    trustBundle: certificates[0] && new Placed(certificates.join(''), ['additionalTrustBundle']),
    pullSecret: usable('pullSecret', rules.pullSecret, 'images are pulled with no login', logins)[0],
    mirrors: mirrors[0] && mirrors,
    sshKeys:
      keys[0] &&
      new Placed(
        keys.map((key) => new Placed(key, ['sshKey'])),
        ['sshKey'],
      ),
  };
}
