import { basename } from 'node:path';
import { SlipwayError } from '../base/errors.ts';
import { type Settings, settingsFrom } from '../base/settings.ts';
import type { Provider } from '../providers/provider.ts';
import { chooseProvider, providers } from '../providers/providers.ts';
import { releaseFromBundle } from '../release/bundle/cached.ts';
import { openBundle } from '../release/bundle/verify.ts';
import { type Release, Releases } from '../release/releases.ts';
import { newestMatch, type Offer, usable } from '../release/source.ts';
import type { Target } from '../release/target.ts';
import { loadSpec } from '../spec/load.ts';
import type { ClusterSpec } from '../spec/spec.ts';
import { compareVersions, defaultMinor, minorOf, testedMinors } from '../spec/versions.ts';
import type { EnvironmentOptions, FetchOptions, FetchResult, ProgressOptions, VersionInfo } from './api.ts';
import { runContextOf } from './options.ts';
import { type RunContext, runStep, Steps } from './steps.ts';

export async function fetchRelease(
  options: FetchOptions & { verify?: boolean | undefined } = {},
): Promise<FetchResult> {
  const settings = { ...settingsFrom(options.env), verifiesCache: options.verify };
  const { kubernetes, provider } = options;
  const overrides = { kubernetes, provider, ...(await bundleDefaults(settings)) };
  const { spec } = await loadSpec({ config: {} }, { overrides });
  const opened = await withNoCluster(spec.provider, settings);
  const { release, source } = await obtainRelease(opened, spec.kubernetes, settings, runContextOf(options));
  return { kubernetes: release.version, source };
}

/** Gives the folder of all that bare-metal hosts boot, apart from their OS image. */
export function fetchInstaller(options: ProgressOptions & EnvironmentOptions): Promise<string> {
  return runStep(runContextOf(options), {
    id: 'fetch/installer',
    title: "Build the installer from Debian's packages",
    failure: 'infrastructure',
    run: async (task) =>
      (await import('../release/installer/installer.ts')).obtainInstaller(settingsFrom(options.env), task),
  });
}

export async function withNoCluster(named: ClusterSpec['provider'], settings: Settings): Promise<Provider> {
  const open = providers[await chooseProvider(named, settings)];
  return open({ id: '', name: '', folder: '', settings });
}

/** Overrides for a config: with a bundle, its first version is the default. */
export async function bundleDefaults({ bundle }: Settings): Promise<{ defaultKubernetes?: string }> {
  return bundle ? { defaultKubernetes: (await openBundle(bundle)).manifest.kubernetes[0].version } : {};
}

/** Gets a release ready for the provider's machines. None of it counts against a timeout. */
export async function obtainRelease(
  provider: Provider,
  wanted: string,
  settings: Settings,
  context: RunContext,
  architecture?: ClusterSpec['architecture'],
): Promise<{ release: Release; source: string }> {
  const unhurried = { ...context, timeoutMs: undefined };
  const target = await provider.target();
  if (architecture && architecture !== target.architecture) {
    const message = `The config's architecture is ${architecture}, but the machines are ${target.architecture}.`;
    throw new SlipwayError('wrong-architecture', message, { kind: 'config', hint: 'Change it, or leave it out.' });
  }
  const found = await releaseFor(target, wanted, settings, unhurried);
  if (provider.prepare) {
    await runStep(unhurried, {
      id: 'fetch/prepare',
      title: 'Prepare the node image',
      failure: 'infrastructure',
      run: async (task) => provider.prepare?.(found.release, task),
    });
  }
  return found;
}

/** From the bundle if there is one; else from the cache, or a source. */
export async function releaseFor(
  target: Target,
  wanted: string,
  settings: Settings,
  unhurried: RunContext,
): Promise<{ release: Release; source: string }> {
  const { bundle, cache } = settings;
  if (bundle) {
    const release = await runStep(unhurried, {
      id: 'fetch/bundle',
      title: `Read the bundle ${basename(bundle)}`,
      failure: 'other',
      run: (task) =>
        releaseFromBundle(
          bundle,
          { version: wanted, architecture: target.architecture },
          cache,
          task,
          settings.verifiesCache,
        ),
    });
    return { release, source: 'bundle' };
  }
  const releases = new Releases(settings, target);
  const cached = await releases.cached(wanted);
  return cached ? { release: cached, source: 'cache' } : download(releases, wanted, unhurried);
}

async function download(
  releases: Releases,
  wanted: string,
  unhurried: RunContext,
): Promise<{ release: Release; source: string }> {
  const plan = await runStep(unhurried, {
    id: 'fetch/source',
    title: `Find Kubernetes ${wanted}`,
    failure: 'infrastructure',
    run: (task) => releases.plan(wanted, task),
  });
  const steps = new Steps();
  const nodeImage = steps.add({
    id: 'fetch/node-image',
    title: "Build the node image from Debian's packages",
    failure: 'infrastructure',
    run: (task) => releases.fetchNodeImage(plan, task),
  });
  const programs = steps.add({
    id: 'fetch/kubernetes',
    title: `Fetch Kubernetes ${plan.version} from ${plan.source.name === 'packages' ? 'conda-forge' : 'upstream'}`,
    failure: 'infrastructure',
    run: (task) => releases.fetchKubernetes(plan, task),
  });
  await steps.run(unhurried);
  return { release: { ...programs.value, nodeImage: nodeImage.value }, source: plan.source.name };
}

export async function listVersions(options: ProgressOptions & EnvironmentOptions = {}): Promise<VersionInfo[]> {
  const settings = settingsFrom(options.env);
  if (settings.bundle) return versionsInBundle(settings.bundle);
  const releases = new Releases(settings, await (await withNoCluster('auto', settings)).target());
  const cached = await releases.cachedVersions();
  const published = settings.offline
    ? []
    : await runStep(runContextOf(options), {
        id: 'versions',
        title: 'Ask the sources for their versions',
        failure: 'infrastructure',
        run: (task) => releases.publishedVersions(task),
      });
  const offers = [...cached, ...published];
  const newestOf = (some: Offer[]): string | undefined =>
    newestMatch(usable(some.map(({ version }) => version)), defaultMinor);
  const chosen =
    newestOf(cached) ?? newestOf(published.filter(({ source }) => source === 'packages')) ?? newestOf(published);
  return offers
    .filter((offer) => offer === offers.find(({ version }) => version === offer.version))
    .sort((a, b) => compareVersions(b.version, a.version))
    .map((offer) => ({
      ...offer,
      cached: cached.includes(offer),
      tested: testedMinors.includes(minorOf(offer.version)),
      default: offer.version === chosen,
    }));
}

async function versionsInBundle(file: string): Promise<VersionInfo[]> {
  const { kubernetes } = (await openBundle(file)).manifest;
  return kubernetes.toReversed().map(({ version }) => ({
    version,
    source: 'bundle',
    cached: true,
    tested: testedMinors.includes(minorOf(version)),
    default: version === kubernetes[0].version,
  }));
}
