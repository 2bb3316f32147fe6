import { isJsonObject, type Json, type JsonObject } from '../base/json.ts';
import { compareVersions, minorOf } from '../spec/versions.ts';

const firstWithV1beta4 = '1.31';

/** Rewrites a v1beta4 kubeadm document as v1beta3 where that version's kubeadm needs it. Others pass unchanged. */
export function forKubeadmOf(kubernetesVersion: string, doc: JsonObject): JsonObject {
  if (doc.apiVersion !== 'kubeadm.k8s.io/v1beta4') return doc;
  if (compareVersions(minorOf(kubernetesVersion.replace(/^v/, '')), firstWithV1beta4) >= 0) return doc;
  const older: JsonObject = { ...structuredClone(doc), apiVersion: 'kubeadm.k8s.io/v1beta3' };
  if (doc.kind === 'ClusterConfiguration') downgradeCluster(older);
  else downgradeNode(older);
  return older;
}

function downgradeCluster(doc: JsonObject): void {
  drop(doc, 'proxy', 'encryptionAlgorithm', 'certificateValidityPeriod', 'caCertificateValidityPeriod');
  drop(doc.dns, 'disabled');
  const etcd = isJsonObject(doc.etcd) ? doc.etcd : {};
  drop(etcd.external, 'httpEndpoints');
  for (const component of [doc.apiServer, doc.controllerManager, doc.scheduler, etcd.local]) {
    drop(component, 'extraEnvs');
    argsToMap(component, 'extraArgs');
  }
}

function downgradeNode(doc: JsonObject): void {
  // The one timeout that v1beta3 has in the same document.
  const discoveryTimeout = isJsonObject(doc.timeouts) ? doc.timeouts.discovery : undefined;
  if (discoveryTimeout !== undefined && isJsonObject(doc.discovery)) doc.discovery.timeout = discoveryTimeout;
  drop(doc, 'timeouts', 'dryRun');
  drop(doc.nodeRegistration, 'imagePullSerial');
  argsToMap(doc.nodeRegistration, 'kubeletExtraArgs');
}

/** A map holds a flag once, so the last value of a repeated flag wins. */
function argsToMap(owner: Json | undefined, field: string): void {
  if (!isJsonObject(owner)) return;
  const args = owner[field];
  if (!Array.isArray(args)) return;
  owner[field] = Object.fromEntries(args.filter(isJsonObject).map(({ name, value }) => [String(name), value ?? '']));
}

function drop(owner: Json | undefined, ...fields: string[]): void {
  if (isJsonObject(owner)) for (const field of fields) delete owner[field];
}
