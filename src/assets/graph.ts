import { join } from 'node:path';
import { readIfPresent, writeAtomically } from '../base/files.ts';
import type { MachineTraits } from '../providers/provider.ts';
import type { ClusterSpec } from '../spec/spec.ts';
import type { Topology } from './topology.ts';
import { CertificateMaker } from './x509-client.ts';

/** All that assets are made from, besides one another. */
export interface AssetInputs {
  spec: ClusterSpec;
  topology: Topology;
  /** The exact versions that the nodes have. */
  versions: { kubernetes: string; etcd: string };
  traits: MachineTraits;
}

/** One file that can be made without touching a machine. It depends on the assets that `make` gets. */
export interface Asset<T> {
  /** Under the cluster's `assets` folder. */
  path: string;
  make(inputs: AssetInputs, assets: Assets): string | Promise<string>;
  /** Gives what the file means. */
  read(text: string, file: string): T;
}

export function textAsset(path: string, make: Asset<string>['make']): Asset<string> {
  return { path, make, read: (text) => text };
}

/** Makes each asset once. A file that is already there is used as it is, so keys last and edits count. */
export class Assets {
  readonly certificates = new CertificateMaker();
  private readonly texts = new Map<string, Promise<string>>();

  constructor(
    private readonly folder: string,
    readonly inputs: AssetInputs,
  ) {}

  async get<T>(asset: Asset<T>): Promise<T> {
    const text = this.texts.get(asset.path) ?? this.loadOrMake(asset);
    this.texts.set(asset.path, text);
    return asset.read(await text, join(this.folder, asset.path));
  }

  /** Resolves once nothing is being made, and no thread is left. */
  async settle(): Promise<void> {
    for (let known = 0; known < this.texts.size; ) {
      known = this.texts.size;
      await Promise.allSettled(this.texts.values());
    }
    this.certificates.close();
  }

  private async loadOrMake(asset: Asset<unknown>): Promise<string> {
    const file = join(this.folder, asset.path);
    const stored = await readIfPresent(file);
    if (stored !== undefined) return stored;
    const made = await asset.make(this.inputs, this);
    await writeAtomically(file, made);
    return made;
  }
}
