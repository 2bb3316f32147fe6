import { join } from 'node:path';
import { adminClient, clusterCa, damagedKeyHint, readKeyPair, superAdminClient } from '../assets/pki.ts';
import { trustedIn } from '../assets/trust.ts';
import { SlipwayError } from '../base/errors.ts';
import type { Emit } from '../base/events.ts';
import { readIfPresent } from '../base/files.ts';
import { rememberSecretsIn } from '../base/redactor.ts';
import { type Settings, settingsFrom } from '../base/settings.ts';
import { KubeClient } from '../kube/client.ts';
import type { KubeconfigEntry } from '../kube/kubeconfig.ts';
import { Route } from '../kube/route.ts';
import type { Provider } from '../providers/provider.ts';
import { providers } from '../providers/providers.ts';
import { machineOrigin } from '../spec/providers.ts';
import type { ClusterSpec } from '../spec/spec.ts';
import type { ClusterSelector } from './api.ts';
import { ClusterFolder, defaultClusterName } from './folder.ts';
import { NameEntry } from './names.ts';
import type { ClusterIdentity, ClusterRecord } from './record.ts';

export function openProvider(
  { id, name, provider }: ClusterIdentity,
  spec: ClusterSpec | undefined,
  folder: ClusterFolder,
  settings: Settings,
): Provider {
  const { conventions, kernelAccess } = spec ?? {};
  return providers[provider]({
    id,
    name,
    conventions,
    kernelAccess,
    spec,
    folder: folder.pathOf('provider'),
    settings,
  });
}

/** A cluster as its folder describes it, with the ways to reach it. */
export class StoredCluster {
  private writing = Promise.resolve();
  provider: Provider;

  constructor(
    readonly folder: ClusterFolder,
    public record: ClusterRecord,
    readonly settings: Settings,
  ) {
    rememberSecretsIn(record.spec, [record.name]);
    this.provider = openProvider(record, record.spec, folder, settings);
  }

  static async find(
    folder: ClusterFolder,
    settings: Settings,
    { toDelete = false } = {},
  ): Promise<StoredCluster | undefined> {
    const record = await (toDelete ? folder.record.readOrSpare() : folder.record.read());
    if (!record) {
      await folder.refuseForeign();
      return undefined;
    }
    await new NameEntry(record.name, settings).requireOriginal(folder, record.id);
    return new StoredCluster(folder, record, settings);
  }

  static async open(options: ClusterSelector, how?: { toDelete: boolean }): Promise<StoredCluster> {
    const settings = settingsFrom(options.env);
    const cluster = await StoredCluster.find(ClusterFolder.at(options, settings), settings, how);
    if (cluster) return cluster;
    const which = options.dir ? `in ${options.dir}` : `named ${options.name ?? defaultClusterName}`;
    throw new SlipwayError('cluster-not-found', `There is no cluster ${which}.`, {
      hint: '"slipway get clusters" lists those there are.',
    });
  }

  get contextName(): string {
    return `${this.record.spec.conventions}-${this.record.name}`;
  }

  async update(changes: Partial<ClusterRecord>): Promise<void> {
    this.adopt({ ...this.record, ...changes }, changes.spec !== undefined);
    // In turn, or an earlier write could land last.
    const write = (): Promise<void> => this.folder.record.write(this.record);
    this.writing = this.writing.then(write, write);
    await this.writing;
  }

  /** For one who holds no lock, as another command may have changed the record, or deleted the cluster. */
  async reload(): Promise<void> {
    const record = await this.folder.record.read();
    if (record?.id !== this.record.id || record.state === 'deleting')
      throw new SlipwayError('cluster-deleted', `The cluster ${this.record.name} is deleted.`);
    this.adopt(record, JSON.stringify(record.spec) !== JSON.stringify(this.record.spec));
  }

  private adopt(record: ClusterRecord, hasOtherSpec: boolean): void {
    this.record = record;
    if (!hasOtherSpec) return;
    rememberSecretsIn(record.spec, [record.name]);
    // A provider reads the spec once.
    this.provider = openProvider(record, record.spec, this.folder, this.settings);
  }

  /** The user's way in. */
  async adminEntry(): Promise<KubeconfigEntry> {
    const [caPem, admin] = await Promise.all([this.caPem(), this.keyPair(adminClient.path)]);
    const { server } = this.record;
    if (!server || !caPem || !admin) throw this.lacking(caPem ? adminClient : clusterCa);
    return { name: this.contextName, server, caPem, ...admin };
  }

  /** While the CA is being replaced, both: the one that signs is first. */
  async caPem(): Promise<string | undefined> {
    return (await trustedIn(join(this.folder.pathOf('assets'), clusterCa.path))) || undefined;
  }

  /** The caller closes it. `emit` hears of any detour that it takes. */
  async connect(emit?: Emit): Promise<KubeClient> {
    const [caPem, client] = await Promise.all([this.caPem(), this.keyPair(superAdminClient.path)]);
    const { server } = this.record;
    if (!server || !caPem || !client) throw this.lacking(caPem ? superAdminClient : clusterCa);
    return new KubeClient({ server, caPem, ...client, route: this.route(emit) });
  }

  /** What a kubectl needs besides the kubeconfig, while the API's name does not resolve or there is no route to it. */
  async kubectlFlags(): Promise<string[]> {
    return (await this.route()?.kubectlFlags()) ?? [];
  }

  unfinished(): SlipwayError {
    return new SlipwayError('cluster-unfinished', `The cluster ${this.record.name} has not been fully created.`, {
      hint: `"slipway create cluster --name ${this.record.name}" carries on with it.`,
    });
  }

  private lacking({ path }: { path: string }): SlipwayError {
    if (this.record.state !== 'created') return this.unfinished();
    const file = join(this.folder.pathOf('assets'), path);
    return new SlipwayError('damaged-file', `${file} is missing, or holds no certificate.`, { hint: damagedKeyHint });
  }

  private route(emit?: Emit): Route | undefined {
    const { server, spec } = this.record;
    if (!server || machineOrigin(spec) === 'local') return undefined;
    const { endpointAddress, virtualAddress } = spec.networking.apiServer;
    return new Route(server, {
      address: spec.addresses?.public?.address ?? virtualAddress ?? endpointAddress,
      dial: this.provider.dial?.bind(this.provider),
      onDetour: (message) => emit?.({ type: 'notice', message }),
    });
  }

  private async keyPair(asset: string): Promise<{ certPem: string; keyPem: string } | undefined> {
    const file = join(this.folder.pathOf('assets'), asset);
    const text = await readIfPresent(file);
    return text === undefined ? undefined : readKeyPair(text, file);
  }
}
