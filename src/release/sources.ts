import { join } from 'node:path';
import { messageOf, SlipwayError } from '../base/errors.ts';
import type { Task } from '../base/events.ts';
import type { Settings } from '../base/settings.ts';
import { Packages } from './packages.ts';
import { type Offer, type Source, type SourceName, sourceNames } from './source.ts';
import type { Target } from './target.ts';
import type { Upstream } from './upstream/upstream.ts';

/** How long upstream may hold up a list that packages has already filled. */
const afterthoughtMs = 15_000;

/** Chooses `packages` where it can serve, else `upstream`, unless SLIPWAY_SOURCE names one. */
export class Sources {
  private readonly forced: SourceName | undefined;
  private readonly packages: Packages;

  constructor(
    private readonly settings: Settings,
    private readonly target: Target,
  ) {
    const wanted = settings.env.SLIPWAY_SOURCE;
    this.forced = sourceNames.find((name) => name === wanted);
    if (wanted && !this.forced) {
      throw new SlipwayError('invalid-variable', `SLIPWAY_SOURCE must be packages or upstream, not "${wanted}".`, {
        kind: 'usage',
      });
    }
    this.packages = new Packages(settings.env, target, join(settings.cache, 'index'));
  }

  allows(name: SourceName): boolean {
    return (this.forced ?? name) === name;
  }

  /** Its HTTP client takes long to load. */
  async upstream(): Promise<Upstream> {
    return new (await import('./upstream/upstream.ts')).Upstream(this.settings.env, this.target);
  }

  /** Asks the first source that can answer. One that merely fails is not passed over: the next run would differ. */
  async first<T>(task: Task, ask: (source: Source) => Promise<T>): Promise<T> {
    if (this.allows('packages')) {
      try {
        await this.packages.check(task);
        return await ask(this.packages);
      } catch (error) {
        const cannot = error instanceof SlipwayError && ['source-unusable', 'version-unavailable'].includes(error.code);
        if (this.forced || !cannot) throw error;
        task.debug(`passing over the source packages: ${error.message}`);
      }
    }
    return ask(await this.upstream());
  }

  /** Where both have a version, the one that would be used comes first. */
  async offers(task: Task): Promise<Offer[]> {
    const offersOf = async (source: Source, asking: Task): Promise<Offer[]> =>
      (await source.versions(asking)).map((version) => ({ version, source: source.name }));
    return this.first(task, async (source) => {
      const offers = await offersOf(source, task);
      if (this.forced || source.name === 'upstream') return offers;
      const limit = AbortSignal.timeout(afterthoughtMs);
      try {
        const signal = AbortSignal.any([task.signal, limit]);
        return [...offers, ...(await offersOf(await this.upstream(), { ...task, signal }))];
      } catch (error) {
        task.signal.throwIfAborted();
        const message = `Upstream's versions are left out. ${limit.aborted ? 'It did not answer.' : messageOf(error)}`;
        task.emit({ type: 'warning', code: 'upstream-unreachable', message });
        return offers;
      }
    });
  }
}
