import { join } from 'node:path';
import { SlipwayError } from '../base/errors.ts';
import type { Task } from '../base/events.ts';
import type { Settings } from '../base/settings.ts';
import { Cache, type CacheEntry } from './cache.ts';
import { nodeImageName } from './node-image.ts';
import type { Release } from './release.ts';
import { newestMatch, type Offer, type Source, sourceNames, usable } from './source.ts';
import { Sources } from './sources.ts';
import { hostPlatform, hostTarget, type Target } from './target.ts';

export type { Release };

/** An exact version, and the source of whatever the cache lacks of it. */
export interface Plan {
  version: string;
  source: Source;
}

type Programs = Omit<Release, 'nodeImage'>;

const entryName = ({ version, source }: Offer): string =>
  `kubernetes-${version}${source === 'packages' ? '' : `-${source}`}`;

/** Finds releases in the cache, and fetches those that are not there. */
export class Releases {
  private readonly cache: Cache;
  private readonly hostCache: Cache;
  private readonly sources: Sources;

  constructor(
    private readonly settings: Settings,
    private readonly target: Target = hostTarget(),
  ) {
    this.cache = new Cache(settings.cache, target.architecture, settings.verifiesCache);
    this.hostCache = new Cache(settings.cache, undefined, settings.verifiesCache);
    this.sources = new Sources(settings, target);
  }

  /** Where two sources have a version, the one that is used comes first. */
  async cachedVersions(): Promise<Offer[]> {
    const names = await this.cache.names();
    const versions = usable([...new Set(names.map((name) => name.split('-')[1] ?? ''))]);
    return versions
      .flatMap((version) => sourceNames.map((source) => ({ version, source })))
      .filter((offer) => this.sources.allows(offer.source) && names.includes(entryName(offer)));
  }

  publishedVersions(task: Task): Promise<Offer[]> {
    return this.sources.offers(task);
  }

  /** The release for a minor or an exact version, if the cache holds all of it. */
  async cached(wanted: string): Promise<Release | undefined> {
    const [found, nodeImage] = [await this.cachedKubernetes(wanted), await this.cachedNodeImage()];
    if (!found || !nodeImage) return undefined;
    const name = this.kubectlName(found.version);
    const withKubectl = name ? await this.hostCache.find(name) : found.kubernetes;
    return withKubectl && { ...this.programs(found.version, found.kubernetes, withKubectl), nodeImage };
  }

  /** Decides how to complete a release that is not all in the cache. */
  async plan(wanted: string, task: Task): Promise<Plan> {
    const found = await this.cachedKubernetes(wanted);
    if (this.settings.offline) {
      const what = found && !(await this.cachedNodeImage()) ? 'The node image' : `Kubernetes ${wanted}`;
      const [fault] = [...this.cache.damage.values(), ...this.hostCache.damage.values()];
      const verify = fault && this.settings.verifiesCache ? ' --verify' : '';
      const hint = `Run "slipway fetch --kubernetes ${wanted}${verify}" without SLIPWAY_OFFLINE first.`;
      const details = { kind: 'infrastructure', hint } as const;
      throw fault
        ? new SlipwayError('cache-damaged', `The cache cannot be used: ${fault}.`, details)
        : new SlipwayError(
            'not-cached',
            `${what} is not in the cache, and SLIPWAY_OFFLINE forbids downloads.`,
            details,
          );
    }
    return this.sources.first(task, async (source) => ({
      source,
      version: found?.version ?? (await source.resolve(wanted, task)),
    }));
  }

  async fetchNodeImage({ source }: Plan, task: Task): Promise<CacheEntry> {
    const name = await nodeImageName(source.name === 'upstream' && this.target.workshop ? 'archive' : 'image');
    return (await this.cachedNodeImage()) ?? this.cache.ensure(name, task, source.nodeImage(task));
  }

  async fetchKubernetes({ version, source }: Plan, task: Task): Promise<Programs> {
    const kubernetes =
      (await this.cachedKubernetes(version))?.kubernetes ??
      (await this.cache.ensure(entryName({ version, source: source.name }), task, source.kubernetes(version, task)));
    const name = this.kubectlName(version);
    if (!name) return this.programs(version, kubernetes, kubernetes);
    const builder = (await this.sources.upstream()).kubectl(version, task);
    return this.programs(version, kubernetes, await this.hostCache.ensure(name, task, builder));
  }

  private async cachedKubernetes(wanted: string): Promise<Pick<Release, 'version' | 'kubernetes'> | undefined> {
    const offers = await this.cachedVersions();
    const version = newestMatch(
      offers.map((offer) => offer.version),
      wanted,
    );
    const offer = offers.find((other) => other.version === version);
    const kubernetes = offer && (await this.cache.find(entryName(offer)));
    return offer && kubernetes && { version: offer.version, kubernetes };
  }

  /** Both sources follow one recipe, so either's will do. */
  private async cachedNodeImage(): Promise<CacheEntry | undefined> {
    const archive = this.target.workshop && (await this.cache.find(await nodeImageName('archive')));
    return archive ?? this.cache.find(await nodeImageName('image'));
  }

  /** The entry of the host's own kubectl, unless the machines' runs here. */
  private kubectlName(version: string): string | undefined {
    const isAlike = hostPlatform() === `linux/${this.target.architecture}`;
    return isAlike ? undefined : `kubectl-${process.platform}-${version}`;
  }

  private programs(version: string, kubernetes: CacheEntry, withKubectl: CacheEntry): Programs {
    const { architecture } = this.target;
    return { version, architecture, kubernetes, kubectl: join(withKubectl.root, 'bin/kubectl') };
  }
}
