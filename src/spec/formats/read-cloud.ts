import type * as z from 'zod';
import { type Json, valueAt } from '../../base/json.ts';
import { asJson } from '../as-json.ts';
import { type Finding, type Path, startsWith } from '../findings.ts';
import { hardwareOf } from '../hardware/hardware.ts';
import { assignPools } from '../premises.ts';
import { isUrl } from '../premises-rules.ts';
import { cloudOf } from '../providers.ts';
import type { ClusterSpec, NodeGroup } from '../spec.ts';
import { conform, type Salvage } from './conform.ts';
import { platformTerms } from './platform-terms.ts';

/** Checks and defaults the settings that a config has in a cloud's terms, which the general schema lets through. */
export function withCloudSettings(
  read: Salvage<ClusterSpec>,
  absolute: (path: string) => string,
): Salvage<ClusterSpec> {
  const { value: spec } = read;
  const cloud = cloudOf(spec);
  if (!cloud) return read;
  const { armType, ...schemas } = platformTerms[cloud]();
  const findings = [...read.findings];
  const parts: { at: Path; part: Salvage<unknown> }[] = [];
  const check = <T>(schema: z.ZodType<T>, written: Json | undefined, at: Path): T => {
    const part = conform(schema, written ?? {});
    parts.push({ at, part });
    findings.push(
      ...part.findings.map((finding) => ({ ...inOwnWords(finding), path: [...read.origin(at), ...finding.path] })),
    );
    return part.value;
  };
  const architecture = cloud === 'azure' ? undefined : (spec.architecture ?? impliedArchitecture(spec));
  const checked = <G extends NodeGroup>(group: G, path: Path): G => {
    const machine = asJson(check(schemas.machine, group.machine, [...path, 'machine']));
    const isUntyped = (valueAt(group.machine, 'type') ?? undefined) === undefined;
    return {
      ...group,
      machine: armType && architecture === 'arm64' && isUntyped ? { ...machine, type: armType } : machine,
    };
  };

  const written = typeof spec.provider === 'string' ? undefined : spec.provider[cloud];
  const settings = check(schemas.settings, written, ['provider', cloud]);
  const { identity = {}, addons, hosts = [], otherVCenters = [], osImage } = settings;
  for (const key of ['certificateFile', 'privateKeyFile'] as const) identity[key] &&= absolute(identity[key]);
  for (const login of [settings, ...otherVCenters, ...hosts.flatMap(({ bmc }) => bmc ?? [])]) {
    for (const key of ['caFile', 'passwordFile'] as const) login[key] &&= absolute(login[key]);
  }
  if (osImage && !isUrl(osImage.url)) osImage.url = absolute(osImage.url);
  assignPools(hosts, spec);
  if (addons)
    addons.cloudController.flags = Object.fromEntries(
      Object.entries(addons.cloudController.flags).map(([flag, value]) => [flag.replace(/^-+/, ''), value]),
    );
  const value = {
    ...spec,
    ...(architecture && { architecture }),
    provider: { [cloud]: asJson(settings) },
    controlPlane: checked(spec.controlPlane, ['controlPlane']),
    pools: spec.pools.map((pool, index) => checked(pool, ['pools', index])),
  };
  const partOf = (path: Path): (typeof parts)[number] | undefined => parts.find(({ at }) => startsWith(path, at));
  return {
    value,
    findings,
    origin(path: Path): Path {
      const found = partOf(path);
      return read.origin(found ? [...found.at, ...found.part.origin(path.slice(found.at.length))] : path);
    },
    trusts(path: Path): boolean {
      // With every host or failure domain wrong, what is left looks like machines that the user boots.
      if (path[0] === 'provider' && cloudOf(value) !== cloud) return false;
      const found = partOf(path);
      return read.trusts(path) && (found?.part.trusts(path.slice(found.at.length)) ?? true);
    },
  };
}

/** nmstate has many more fields than slipway knows, and they are no mistakes. */
function inOwnWords(finding: Finding): Finding {
  if (finding.code !== 'unknown-field' || !finding.path.includes('networkConfig')) return finding;
  return { ...finding, message: finding.message.replace(/^Unknown field/, "slipway cannot give a host nmstate's") };
}

/** That of the first group that names its type. This host's has no bearing on a cloud. */
function impliedArchitecture({ provider, controlPlane, pools }: ClusterSpec): 'amd64' | 'arm64' {
  const named = [controlPlane, ...pools].map(({ machine }) => hardwareOf(provider, machine)?.architecture);
  return named.find(Boolean) ?? 'amd64';
}
