import { mkdir, mkdtemp } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { publishedImages } from '../../assets/published-images.ts';
import { SlipwayError } from '../../base/errors.ts';
import { removeTree } from '../../base/files.ts';
import { type Settings, settingsFrom } from '../../base/settings.ts';
import type { BundleDigest } from '../../release/bundle/format.ts';
import { writeBundle } from '../../release/bundle/write.ts';
import type { Release } from '../../release/release.ts';
import type { Architecture, Target } from '../../release/target.ts';
import { realDevicesOf } from '../../spec/devices.ts';
import { machineOrigin } from '../../spec/providers.ts';
import type { ClusterSpec } from '../../spec/spec.ts';
import { compareVersions, minorOf } from '../../spec/versions.ts';
import type { EnvironmentOptions, ProgressOptions } from '../api.ts';
import { withDrivers } from '../drivers.ts';
import { releaseFor, withNoCluster } from '../fetch.ts';
import { runContextOf } from '../options.ts';
import { type RunContext, runStep } from '../steps.ts';
import { specForBundle } from './config.ts';
import { collectImages } from './extra-images.ts';

export interface BundleOptions extends ProgressOptions, EnvironmentOptions {
  config?: string | undefined;
  dir?: string | undefined;
  kubernetes?: string | undefined;
  set?: string[] | undefined;
  architecture?: Architecture | undefined;
  upgradeTo?: string | undefined;
  /** Each is an archive's path or an image's name. */
  images?: readonly string[] | undefined;
  file?: string | undefined;
}

export interface BundleResult extends BundleDigest {
  file: string;
  architecture: Architecture;
  kubernetes: string[];
  images: string[];
  /** Each is a device's name and a version, as in `nvidia 580.95.05`. */
  drivers: string[];
}

export async function createBundle(options: BundleOptions): Promise<BundleResult> {
  const settings = settingsFrom(options.env);
  const context = { ...runContextOf(options), timeoutMs: undefined };
  const spec = await specForBundle(options, settings, context.emit);
  const upgrades = versionsOnTheWay(spec.kubernetes, options.upgradeTo);
  const target = await targetFor(spec, options.architecture, settings);
  const { architecture } = target;

  await mkdir(join(settings.cache, 'partial'), { recursive: true, mode: 0o755 });
  const scratch = await mkdtemp(join(settings.cache, 'partial/images-'));
  try {
    // First, as a mistyped name should not cost the downloads.
    const { images = [] } = options;
    const ofAddons = [...new Set([spec.kubernetes, ...upgrades].flatMap((version) => publishedImages(spec, version)))];
    const extraImages =
      images.length + ofAddons.length === 0
        ? []
        : await runStep(context, {
            id: 'bundle/images',
            title: 'Collect the extra images',
            failure: 'other',
            run: (task) =>
              collectImages({ sources: images, ofAddons }, scratch, {
                architecture,
                pullSecret: spec.pullSecret,
                settings,
                task,
              }),
          });
    const { release } = await releaseFor(target, spec.kubernetes, settings, context);
    const first = await addDrivers(release, spec, settings, context);
    const releases = [{ ...first, extraImages }, ...(await laterReleases(first, upgrades, target, settings, context))];
    const file = resolve(options.file ?? `slipway-${first.version}-${architecture}.tar`);
    const digest = await runStep(context, {
      id: 'bundle/write',
      title: 'Write the bundle',
      failure: 'other',
      run: (task) => writeBundle(releases, file, task),
    });
    return {
      file,
      ...digest,
      architecture,
      kubernetes: releases.map(({ version }) => version),
      images: extraImages.flatMap(({ id, names }) => (names.length > 0 ? names : [id])),
      drivers: (first.drivers ?? []).map(({ kind, version }) => `${kind} ${version}`),
    };
  } finally {
    await removeTree(scratch);
  }
}

/** Local nodes have their host's. */
async function addDrivers(
  release: Release,
  spec: ClusterSpec,
  settings: Settings,
  context: RunContext,
): Promise<Release> {
  const groups = [spec.controlPlane, ...spec.pools];
  if (machineOrigin(spec) === 'local' || groups.flatMap(realDevicesOf).length === 0) return release;
  return runStep(context, {
    id: 'bundle/drivers',
    title: "Fetch the devices' drivers",
    failure: 'infrastructure',
    run: (task) => withDrivers(release, { groups, settings, required: true }, task),
  });
}

/** Kubernetes upgrades one minor at a time: each minor between the two, and then the goal. */
export function versionsOnTheWay(from: string, named: string | undefined): string[] {
  if (named === undefined) return [];
  const goal = /^v?(1\.(?:0|[1-9]\d?)(?:\.\d+)?)$/.exec(named)?.[1];
  if (!goal) throw badUpgrade(`--upgrade-to takes a minor such as 1.34, or an exact version, not "${named}".`);
  if (compareVersions(minorOf(goal), minorOf(from)) < 0) throw notNewer(goal, from);
  const [first = 0, last = 0] = [from, goal].map((version) => Number(version.split('.')[1]));
  return [...Array.from({ length: last - first - 1 }, (_, step) => `1.${first + 1 + step}`), goal];
}

async function laterReleases(
  first: Release,
  versions: string[],
  target: Target,
  settings: Settings,
  context: RunContext,
): Promise<Release[]> {
  const releases: Release[] = [];
  for (const wanted of versions) {
    const { release } = await releaseFor(target, wanted, settings, context);
    if (compareVersions(release.version, first.version) <= 0) throw notNewer(release.version, first.version);
    releases.push(release);
  }
  return releases;
}

/** An engine here can build the node image, wherever the machines are. */
async function targetFor(spec: ClusterSpec, named: Architecture | undefined, settings: Settings): Promise<Target> {
  const provider = await withNoCluster(machineOrigin(spec) === 'local' ? spec.provider : 'auto', settings);
  const here = await provider.target();
  return { ...here, architecture: named ?? spec.architecture ?? here.architecture };
}

function notNewer(goal: string, from: string): SlipwayError {
  return badUpgrade(`Kubernetes ${goal} is no upgrade from ${from}.`);
}

function badUpgrade(message: string): SlipwayError {
  return new SlipwayError('invalid-option', message, { kind: 'usage' });
}
