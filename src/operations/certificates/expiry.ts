import { join, relative } from 'node:path';
import type { Asset } from '../../assets/graph.ts';
import * as pki from '../../assets/pki.ts';
import { type PlacedNode, topologyOf } from '../../assets/topology.ts';
import type { KeyPair } from '../../assets/x509.ts';
import { SlipwayError } from '../../base/errors.ts';
import { readIfPresent } from '../../base/files.ts';
import type { StoredCluster } from '../stored-cluster.ts';
import type { Expiry } from './api.ts';

/** Every certificate that the authorities have issued for these nodes and for the cluster's admins. */
export function leavesOf(nodes: readonly PlacedNode[]): Asset<KeyPair>[] {
  const ofControlPlane = (node: PlacedNode): Asset<KeyPair>[] => [
    ...Object.values(pki.controlPlaneCertificates(node)).filter(({ lasting }) => !lasting),
    pki.componentClient(node, 'controller-manager'),
    pki.componentClient(node, 'scheduler'),
    pki.loopbackCertificate(node),
  ];
  return [
    pki.adminClient,
    pki.superAdminClient,
    ...nodes.flatMap((node) => Object.values(pki.kubeletCertificates(node))),
    ...nodes.filter(({ role }) => role === 'control-plane').flatMap(ofControlPlane),
  ];
}

/** By the folder's copies. An authority that has expired comes before all, as renewing the others would not help. */
export async function earliestExpiry({ folder, record }: StoredCluster): Promise<Expiry | undefined> {
  const expiries = [...pki.authorities, ...leavesOf(topologyOf(record.spec).nodes)].map(async (asset) => {
    const file = join(folder.pathOf('assets'), asset.path);
    const text = await readIfPresent(file);
    if (text === undefined) return [];
    const time = pki.expiryOf(asset.read(text, file), file);
    const when = { expiresAt: new Date(time).toISOString().replace('.000', ''), expired: time <= Date.now() };
    return { file: relative(folder.path, file), isAuthority: asset.lasting === true, ...when };
  });
  const all = (await Promise.all(expiries)).flat().sort((a, b) => a.expiresAt.localeCompare(b.expiresAt));
  return all.find(({ isAuthority, expired }) => isAuthority && expired) ?? all[0];
}

export function rotateCommand({ record }: StoredCluster, ca: boolean): string {
  return `"slipway rotate-certs${ca ? ' --ca' : ''} --name ${record.name}"`;
}

/** What has happened or will, and what to do. */
export function describeExpiry(cluster: StoredCluster, expiry: Expiry): [news: string, cure: string] {
  const { file, isAuthority, expiresAt, expired } = expiry;
  const command = rotateCommand(cluster, isAuthority);
  if (isAuthority)
    return [`The authority ${file} ${expired ? 'expired' : 'expires'} at ${expiresAt}.`, `${command} replaces it.`];
  const news = `Its certificates ${expired ? 'have expired' : 'expire soon'}, the first at ${expiresAt}.`;
  return [news, `${command} renews them${expired ? ', and needs no working API' : ''}.`];
}

/** For an operation that would otherwise wait in vain for the API. */
export async function requireUnexpired(cluster: StoredCluster): Promise<void> {
  const expiry = await earliestExpiry(cluster);
  if (!expiry?.expired) return;
  const [news, hint] = describeExpiry(cluster, expiry);
  const message = `The cluster ${cluster.record.name} cannot serve. ${news}`;
  throw new SlipwayError('certificate-expired', message, { kind: 'unstable', hint });
}

/** Whether it is still valid, but near enough its end to be warned of. */
export function expiresSoon({ expired, expiresAt }: Expiry): boolean {
  return !expired && Date.parse(expiresAt) - Date.now() < 30 * 24 * 60 * 60 * 1000;
}
