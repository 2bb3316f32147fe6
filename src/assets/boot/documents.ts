import { readResource } from '../../base/resources.ts';
import type { ClusterSpec } from '../../spec/spec.ts';
import { hostAndPort } from '../../spec/subnet.ts';
import type { Asset, Assets } from '../graph.ts';
import { manifestsToApply } from '../manifests.ts';
import { clusterCa, etcdCa, frontProxyCa, serviceAccountKey } from '../pki.ts';
import { admissionObjects, certificateKey, joinToken, nodeSettings } from './admission.ts';
import { cloudInit, type DocumentFormat, ignition, type MachineSetup } from './formats.ts';
import {
  bootAssetsFolder,
  bootFolder,
  bundleName,
  bundlePath,
  bundlePort,
  type Plan,
  type PlanOf,
  planFormat,
  planPath,
} from './plan.ts';

/** `name` begins the document's file name. */
export type BootRole = { name: string } & (
  | { role: 'bootstrap' | 'single-node' | 'master' }
  | { role: 'worker'; pool: string }
);

export interface BundleSource {
  /** Its SHA-256. */
  pinned: Asset<string>;
  /** Where the first machine finds it: a URL, or a path there at which it waits for a copy. */
  url?: string | undefined;
}

/** Once the cluster runs this stays, as its control planes serve the bundle that they booted from. */
export function pinnedBundle(digest: () => Promise<string>): Asset<string> {
  return { path: 'boot/bundle.sha256', make: async () => `${await digest()}\n`, read: (text) => text.trim() };
}

export const singleNodeRole: BootRole = { name: 'single-node', role: 'single-node' };

/** There is a worker's document even with no pool, for machines that come later. */
export function bootRoles({ pools }: ClusterSpec): BootRole[] {
  const [first, ...others] = pools.map(({ name }) => name);
  return [
    { name: 'bootstrap', role: 'bootstrap' },
    { name: 'master', role: 'master' },
    { name: 'worker', role: 'worker', pool: first ?? 'worker' },
    ...others.map((pool) => ({ name: `worker-${pool}`, role: 'worker' as const, pool })),
  ];
}

/** Whether the role's machine begins the cluster, and so has its keys. */
export function isFounder({ role }: BootRole): boolean {
  return role === 'bootstrap' || role === 'single-node';
}

export function bootDocument(format: DocumentFormat, role: BootRole, bundle: BundleSource): Asset<string> {
  return {
    path: `${role.name}.${format.extension}`,
    inFolder: true,
    forNewMachines: true,
    make: async (_, assets) => format.render(await setupOf(role, bundle, assets)),
    read: (text) => text,
  };
}

/** Every document of a cluster, for a drawing of the graph. They name no real bundle. */
export function bootDocuments(spec: ClusterSpec): Asset<string>[] {
  const bundle = { pinned: pinnedBundle(async () => '') };
  const roles = [...bootRoles(spec), ...(spec.controlPlane.count === 1 ? [singleNodeRole] : [])];
  return [ignition, cloudInit].flatMap((format) => roles.map((role) => bootDocument(format, role, bundle)));
}

export const firstBootPath = `${bootFolder}/first-boot.sh`;
const variablesPath = `${bootFolder}/bundle.env`;

/** The unit that runs a script, and its arguments, until the machine is a node. */
export function bootUnit(...script: string[]): MachineSetup['units'][number] {
  const content = `[Unit]
Description=Make this machine a node of its cluster
Wants=network-online.target
After=network-online.target
ConditionPathExists=${planPath}
StartLimitIntervalSec=0

[Service]
EnvironmentFile=${variablesPath}
ExecStart=/bin/sh ${script.join(' ')}
SyslogIdentifier=slipway-boot
Restart=on-failure
RestartSec=5
# A fault of the document itself, which no retry mends.
RestartPreventExitStatus=3

[Install]
WantedBy=multi-user.target
`;
  return { name: 'slipway-boot.service', content };
}

function secret(path: string, content: string): MachineSetup['files'][number] {
  return { path, content, mode: 0o600 };
}

/** first-boot.sh with its variables, and the plan for the program that it fetches. */
export async function bootFiles(plan: Plan, variables: Record<string, string>): Promise<MachineSetup['files']> {
  const lines = Object.entries(variables).map(([name, value]) => `${name}=${JSON.stringify(value)}\n`);
  return [
    { path: firstBootPath, content: await readResource('first-boot.sh'), mode: 0o644 },
    secret(variablesPath, lines.join('')),
    secret(planPath, `${JSON.stringify({ format: planFormat.version, ...plan })}\n`),
  ];
}

/** Where the control planes serve the bundle. */
export function servedBundleUrl(apiAddress: string): string {
  return `http://${hostAndPort(apiAddress, bundlePort)}/${bundleName}`;
}

async function setupOf(role: BootRole, bundle: BundleSource, assets: Assets): Promise<MachineSetup> {
  const { spec } = assets.inputs;
  const plan = await planOf(role, assets);
  const keys = isFounder(role) ? await clusterKeys(assets) : [];
  return {
    remarks: [
      `slipway's ${role.name} document for the cluster ${spec.name}.`,
      isFounder(role)
        ? "It holds the cluster's keys: whoever reads it controls the cluster."
        : `It lets a machine join the cluster until ${plan.tokenExpiresAt}. Keep it private until then.`,
    ],
    units: [bootUnit(firstBootPath)],
    users: spec.sshKeys?.length ? [{ name: 'core', sshKeys: [...new Set(spec.sshKeys)] }] : [],
    files: [
      ...keys.map(([path, pem]) => secret(`${bootAssetsFolder}/${path}`, pem)),
      ...(await bootFiles(plan, await downloadVariables(role, bundle, assets))),
    ],
  };
}

async function clusterKeys(assets: Assets): Promise<[path: string, pem: string][]> {
  const authorities = [clusterCa, frontProxyCa, etcdCa].map(async (authority): Promise<[string, string]> => {
    const { certPem, keyPem } = await assets.get(authority);
    return [authority.path, certPem + keyPem];
  });
  return [...(await Promise.all(authorities)), [serviceAccountKey.path, (await assets.get(serviceAccountKey)).keyPem]];
}

async function planOf(role: BootRole, assets: Assets): Promise<PlanOf<BootRole['role']>> {
  const { token, expiresAt: tokenExpiresAt } = await assets.get(joinToken);
  if (!isFounder(role)) {
    const { address, port } = assets.inputs.topology.api;
    const joining = { api: { address, port }, caPem: (await assets.get(clusterCa)).certPem, token, tokenExpiresAt };
    return role.role === 'worker'
      ? { role: 'worker', pool: role.pool, ...joining }
      : { role: 'master', ...joining, certificateKey: await assets.get(certificateKey) };
  }
  const { foundation, addons, agent, devices, added } = await manifestsToApply(assets);
  const founding = {
    settings: nodeSettings(assets.inputs),
    manifests: [...foundation, ...addons, ...agent, ...devices],
    added,
    admission: await admissionObjects(assets),
    tokenExpiresAt,
  };
  return role.role === 'bootstrap'
    ? { role: 'bootstrap', ...founding, certificateKey: await assets.get(certificateKey) }
    : { role: 'single-node', ...founding };
}

/** What first-boot.sh reads. Only the first machine's download goes through the config's proxy. */
async function downloadVariables(
  role: BootRole,
  bundle: BundleSource,
  assets: Assets,
): Promise<Record<string, string>> {
  const { spec, topology } = assets.inputs;
  const given = isFounder(role) ? (bundle.url ?? bundlePath) : servedBundleUrl(topology.api.address);
  const url = given.startsWith('/') ? undefined : new URL(given);
  const proxy = isFounder(role) ? spec.proxy : { noProxy: [topology.api.address] };
  return {
    BUNDLE_SHA256: await assets.get(bundle.pinned),
    // A backslash, which a query may keep, means something in curl's config.
    BUNDLE_URL: url?.href.replaceAll('\\', '%5C') ?? '',
    BUNDLE_PLACE: url ? url.origin + url.pathname : given,
    ...(proxy && { http_proxy: proxy.http ?? '', https_proxy: proxy.https ?? '', no_proxy: proxy.noProxy.join(',') }),
  };
}
