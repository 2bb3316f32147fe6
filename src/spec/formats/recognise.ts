import { asText, type Json, type JsonObject } from '../../base/json.ts';

export function isKindConfig({ apiVersion }: JsonObject): boolean {
  return typeof apiVersion === 'string' && /^kind\.(x-k8s|sigs\.k8s)\.io\//.test(apiVersion);
}

function inLowerCase(document: JsonObject): Map<string, Json> {
  return new Map(Object.entries(document).map(([key, value]) => [key.toLowerCase(), value]));
}

/** It has no `kind`, and its keys may be in any letter case. */
export function isInstallConfig(document: JsonObject): boolean {
  const fields = inLowerCase(document);
  const version = fields.get('apiversion');
  if (asText(version).startsWith('slipway') || isKindConfig(document)) return false;
  return fields.has('basedomain') || (version === 'v1' && (fields.has('platform') || fields.has('pullsecret')));
}

/** aks-engine's. Its keys may be in any letter case. */
export function isApiModel(document: JsonObject): boolean {
  const fields = inLowerCase(document);
  const version = asText(fields.get('apiversion'));
  return version === 'vlabs' || (fields.has('properties') && !fields.has('kind') && !version.startsWith('slipway'));
}

/** Names the other tool's format that a document is in, if it is one that people are likely to bring. */
export function foreignFormatOf(document: JsonObject): string | undefined {
  const { apiVersion, kind } = document;
  const version = typeof apiVersion === 'string' ? apiVersion : '';
  if (version.startsWith('slipway')) return undefined;
  // The other tools read keys in any letter case.
  const keys = inLowerCase(document);
  if (kind === 'Config' && keys.has('clusters')) return 'a kubeconfig';
  if (version !== '' && typeof kind === 'string' && keys.has('metadata')) return 'a Kubernetes manifest';
  return undefined;
}
