import { digestOf } from '../base/digest.ts';
import type { MachineTraits } from '../providers/provider.ts';
import type { ClusterSpec } from '../spec/spec.ts';
import { AssetStore, type Keeping, type StoreOptions } from './store.ts';
import type { Topology } from './topology.ts';
import { CertificateMaker } from './x509-client.ts';

/** All that assets are made from, besides one another. */
export interface AssetInputs {
  spec: ClusterSpec;
  topology: Topology;
  /** The exact versions that the nodes have. `etcdFrom` is the Kubernetes whose programs hold that etcd, if another. */
  versions: { kubernetes: string; etcd: string; etcdFrom?: string | undefined };
  traits: MachineTraits;
}

/** One file that can be made without touching a machine. It depends on the assets that `make` and `madeFrom` get. */
export interface Asset<T> extends Keeping {
  /** Unless there is a `madeFrom`, this is run on each use, and other text than last time means that an input changed. */
  make(inputs: AssetInputs, assets: Assets): string | Promise<string>;
  /** For an asset that comes out differently each time, as a key does: all that it rests on, as JSON can hold it. */
  madeFrom?(inputs: AssetInputs, assets: Assets): unknown;
  /** When an asset with a `madeFrom` is to be renewed, in milliseconds since the epoch. */
  expiresAt?(value: T, file: string): number;
  /** Gives what the file means. */
  read(text: string, file: string): T;
}

export function textAsset(path: string, make: Asset<string>['make']): Asset<string> {
  return { path, make, read: (text) => text };
}

/** Gives each asset as it should now stand, and makes it at most once. With no folder, nothing is read or written. */
export class Assets {
  readonly certificates = new CertificateMaker();
  readonly store: AssetStore | undefined;
  /** For each asset that was asked for, the paths of those that it asked for, and the names of the inputs that it read. */
  readonly needs = new Map<string, Set<string>>();
  private readonly texts = new Map<string, Promise<string>>();
  private readonly underWay = new Set<Promise<string>>();
  /** In the view that an asset is given, what that asset has asked for. */
  private readonly asked: Set<string> | undefined;

  constructor(
    folder: string | undefined,
    readonly inputs: AssetInputs,
    options: StoreOptions = {},
  ) {
    this.store =
      folder === undefined ? undefined : new AssetStore(folder, digestOf(JSON.stringify(inputs.spec)), options);
  }

  async get<T>(asset: Asset<T>): Promise<T> {
    this.asked?.add(asset.path);
    const text = this.texts.get(asset.path) ?? this.track(this.obtain(asset));
    this.texts.set(asset.path, text);
    return asset.read(await text, this.store?.fileOf(asset) ?? asset.path);
  }

  /** Makes an asset anew though its file would still do. */
  async renew<T>(asset: Asset<T>): Promise<T> {
    this.texts.set(asset.path, this.track(this.obtain(asset, true)));
    return this.get(asset);
  }

  /** Resolves once nothing is being made, all is recorded and told, and no thread is left. */
  async settle(): Promise<void> {
    while (this.underWay.size > 0) await Promise.allSettled(this.underWay);
    this.certificates.close();
    this.store?.report();
    await this.store?.save();
  }

  /** Does `work` and settles. If edits clash with changed inputs, the error names them all. */
  async settling<T>(work: () => Promise<T>): Promise<T> {
    try {
      const result = await work();
      await this.settle();
      return result;
    } catch (error) {
      await this.settle().catch(() => {});
      throw this.store?.clash() ?? error;
    }
  }

  private async obtain<T>(asset: Asset<T>, anew = false): Promise<string> {
    const asked = new Set<string>();
    this.needs.set(asset.path, asked);
    const inputs = new Proxy(this.inputs, {
      get(all, name: keyof AssetInputs): unknown {
        if (Object.hasOwn(all, name)) asked.add(name);
        return all[name];
      },
    });
    const view: Assets = Object.create(this, { asked: { value: asked }, inputs: { value: inputs } });
    const make = async (): Promise<string> => asset.make(inputs, view);
    const { store } = this;
    if (!store) return make();
    const file = store.fileOf(asset);
    return store.obtain(asset, {
      make,
      anew,
      madeFrom: asset.madeFrom && (async () => asset.madeFrom?.(inputs, view)),
      hasExpired: (text) => (asset.expiresAt?.(asset.read(text, file), file) ?? Infinity) <= Date.now(),
    });
  }

  /** The ledger is written at each pause and waited for by nobody, so a killed run loses little and a live one no time. */
  private track(text: Promise<string>): Promise<string> {
    const end = (): void => {
      this.underWay.delete(text);
      // `settle` tries again, and reports a failure.
      if (this.underWay.size === 0) this.store?.save().catch(() => {});
    };
    this.underWay.add(text);
    text.then(end, end);
    return text;
  }
}
