import { digestOf } from '../../base/digest.ts';
import { type GcpSettings, gcpSettings } from '../../spec/gcp.ts';
import { gcpSecretFiles } from '../../spec/gcp-integration.ts';
import type { Role } from '../../spec/nodes.ts';
import type { ClusterSpec } from '../../spec/spec.ts';

export const ownerLabel = 'slipway-cluster';
/** On a boot disk, which so is told from a volume's. */
export const machineLabel = 'slipway-machine';

export const lastPart = (path: string): string => path.slice(path.lastIndexOf('/') + 1);

const markOf = (text: string): string => digestOf(text).slice(0, 8);

/** The name itself if it fits, or else its start with a digest of the whole. */
function fitted(name: string, most: number): string {
  return name.length <= most ? name : `${name.slice(0, most - 9)}-${markOf(name)}`;
}

/** Where one cluster's resources are, what they are called, and how they are marked. Paths are Compute Engine's. */
export class Place {
  readonly gcp: GcpSettings;
  /** The description of every resource, as most kinds take no labels. */
  readonly mark: string;
  readonly ownerLabels: Record<string, string>;
  readonly labels: Record<string, string>;
  readonly project: string;
  readonly region: string;
  /** The project that has the network, and so the firewall rules. */
  readonly hostProject: string;
  readonly network: string;
  readonly subnets: Record<Role, string>;
  readonly nodeTag: string;
  readonly controlPlaneTag: string;

  constructor(
    readonly id: string,
    spec: ClusterSpec,
  ) {
    this.gcp = gcpSettings(spec);
    const { project, region, network, labels } = this.gcp;
    this.mark = `Made by slipway for the cluster ${id}`;
    this.ownerLabels = { [ownerLabel]: fitted(id, 63) };
    this.labels = { ...labels, ...this.ownerLabels };
    this.project = `projects/${project}`;
    this.region = `${this.project}/regions/${region}`;
    this.hostProject = `projects/${network?.project ?? project}`;
    this.network = `${this.hostProject}/global/networks/${network?.name ?? this.name('network')}`;
    const subnet = (name = this.name('nodes')): string => `${this.hostProject}/regions/${region}/subnetworks/${name}`;
    this.subnets = { 'control-plane': subnet(network?.controlPlaneSubnet), worker: subnet(network?.computeSubnet) };
    this.nodeTag = this.name('node');
    this.controlPlaneTag = this.name('control-plane');
  }

  get isPublished(): boolean {
    return this.gcp.publish === 'external';
  }

  get isSharedVpc(): boolean {
    return this.hostProject !== this.project;
  }

  /** The names for which slipway itself makes records. */
  get cloudDns(): GcpSettings['names'] {
    return this.gcp.dns === 'cloud' ? this.gcp.names : undefined;
  }

  name(part: string): string {
    return `${fitted(this.id, 40)}-${part}`;
  }

  zone(name: string): string {
    return `${this.project}/zones/${name}`;
  }

  /** A disk that has the name already would be attached in place of a new one, so the name is this cluster's alone. */
  bootDisk(machine: string): string {
    return fitted(`${machine}-${markOf(this.id)}`, 63);
  }

  /** The service account that slipway makes for a role. */
  account(role: Role): { id: string; email: string } {
    const id = `${fitted(this.id, 22)}-${role === 'worker' ? 'worker' : 'control'}`;
    const domain = this.gcp.project.split(':').reverse().join('.');
    return { id, email: `${id}@${domain}.iam.gserviceaccount.com` };
  }

  isMarked({ description, labels }: { description?: string; labels?: Record<string, string> }): boolean {
    return description === this.mark || labels?.[ownerLabel] === this.ownerLabels[ownerLabel];
  }
}

export function secretFiles(id: string, spec: ClusterSpec): Record<string, string> {
  const { network, subnets, nodeTag, ownerLabels } = new Place(id, spec);
  return gcpSecretFiles(spec, { network: lastPart(network), subnet: lastPart(subnets.worker), nodeTag, ownerLabels });
}
