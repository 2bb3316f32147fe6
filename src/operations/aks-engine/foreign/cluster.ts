import { realpath } from 'node:fs/promises';
import { basename, dirname, join, resolve, sep } from 'node:path';
import { SlipwayError } from '../../../base/errors.ts';
import { unlessMissing } from '../../../base/files.ts';
import { type Json, type JsonObject, listAt } from '../../../base/json.ts';
import { rememberSecretsIn } from '../../../base/redactor.ts';
import type { Settings } from '../../../base/settings.ts';
import { type Connection, KubeClient } from '../../../kube/client.ts';
import { addressOf, isControlPlane, labelOf, nameOf } from '../../../kube/objects.ts';
import { list } from '../../../kube/waits.ts';
import type { DataDisks } from '../../../providers/data-disks.ts';
import { dataDisksOfModel } from '../../../providers/providers.ts';
import type { Role } from '../../../spec/nodes.ts';
import { holdsForeignCluster } from '../layout.ts';
import { propertyText, readModel } from '../model-file.ts';
import { connectionIn, findKubeconfig } from './kubeconfig.ts';

export interface ForeignNode {
  name: string;
  role: Role;
  pool: string;
  address: string;
  isLinux: boolean;
  /** The images that it has, by all their names. */
  images: string[];
  object: Json;
}

/** A cluster that aks-engine made, known by its API model and a kubeconfig. Nothing is ever written beside those. */
export class ForeignCluster {
  readonly name: string;
  readonly dir: string;
  readonly dataDisks: DataDisks;

  private constructor(
    modelFile: string,
    readonly model: JsonObject,
    readonly connection: Connection,
    readonly settings: Settings,
  ) {
    this.dir = dirname(modelFile);
    this.dataDisks = dataDisksOfModel(model, settings);
    this.name = propertyText(model, 'masterProfile', 'dnsPrefix').replace(/[^\w-]/g, '-');
  }

  static async open(
    files: { model: string; kubeconfig?: string | undefined; location?: string | undefined },
    settings: Settings,
  ): Promise<ForeignCluster> {
    const modelFile = resolve(files.model);
    const model = await readModel(modelFile);
    rememberSecretsIn(model);
    if (!propertyText(model, 'masterProfile', 'dnsPrefix')) {
      throw new SlipwayError('not-api-model', `${modelFile} has no properties.masterProfile.dnsPrefix.`, {
        kind: 'config',
        hint: 'Name the apimodel.json that aks-engine wrote.',
      });
    }
    const kubeconfig = files.kubeconfig ?? (await findKubeconfig(dirname(modelFile), model, files.location));
    return new ForeignCluster(modelFile, model, await connectionIn(kubeconfig, model), settings);
  }

  /** The caller closes it. */
  async connect(): Promise<KubeClient> {
    return new KubeClient(this.connection);
  }

  /** Control planes first. */
  async nodes(signal: AbortSignal): Promise<ForeignNode[]> {
    const client = await this.connect();
    try {
      const nodes = (await list(client, '/api/v1/nodes', signal)).map(describe);
      return nodes.sort((a, b) => a.role.localeCompare(b.role));
    } finally {
      client.close();
    }
  }

  /** Where slipway keeps what it learns or gathers of this cluster. */
  get ownFolder(): string {
    return join(this.settings.home, 'aks-engine', this.name);
  }

  /** Refuses a path in aks-engine's folder. */
  async requireOutside(path: string): Promise<void> {
    const isInside = `${await followed(resolve(path))}${sep}`.startsWith(`${await followed(this.dir)}${sep}`);
    if (!isInside || !(await holdsForeignCluster(this.dir))) return;
    throw new SlipwayError('made-by-aks-engine', `${path} is in aks-engine's folder, to which slipway adds nothing.`, {
      kind: 'usage',
      hint: 'Name another place, or none.',
    });
  }
}

/** Through links, as far as the path exists. */
async function followed(path: string): Promise<string> {
  return (await unlessMissing(realpath(path))) ?? join(await followed(dirname(path)), basename(path));
}

function describe(object: Json): ForeignNode {
  const label = (...keys: string[]): string | undefined =>
    keys.map((key) => labelOf(object, key)).find((value) => value !== undefined);
  const isMaster =
    isControlPlane(object) ||
    label('node-role.kubernetes.io/master') !== undefined ||
    label('kubernetes.azure.com/role', 'kubernetes.io/role') === 'master';
  return {
    name: nameOf(object),
    role: isMaster ? 'control-plane' : 'worker',
    pool: isMaster ? 'control-plane' : (label('agentpool') ?? ''),
    address: addressOf(object),
    isLinux: label('kubernetes.io/os', 'beta.kubernetes.io/os') !== 'windows',
    images: listAt(object, 'status', 'images').flatMap((image) => listAt(image, 'names').map(String)),
    object,
  };
}
