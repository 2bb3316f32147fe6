import { isJsonObject, type Json, type JsonObject } from '../../../base/json.ts';
import { errorAt, type Finding, type Path, partAt, startsWith } from '../../findings.ts';
import { type Platform, platforms } from '../../providers.ts';
import { isDnsName } from '../../rules.ts';
import { either } from '../../suggest.ts';
import { conform, type Salvage } from '../conform.ts';
import { type DraftObject, Placed, settle } from '../placed.ts';
import { respell } from '../respell.ts';
import { draftCloud, draftPremises } from './cloud.ts';
import { draftNetworks } from './networks.ts';
import { noticeIdleFields } from './no-effect.ts';
import { checkPlatform } from './platform-rules.ts';
import { otherPlatforms } from './platforms.ts';
import { type InstallConfig, installConfigSchema, type MachinePool } from './schema.ts';
import { draftSite } from './site.ts';

/** Translates an install-config into a slipway config, which has yet to be checked. Paths lead back to the former. */
export function translateInstallConfig(
  written: JsonObject,
  options: { name?: string | undefined; provider?: string | undefined; userProvisioned: boolean },
): Salvage<JsonObject> {
  const spelled = respell(installConfigSchema, written);
  const salvage = conform(installConfigSchema, spelled.document);
  const config = salvage.value;
  const findings = checkWhole(config, options.name);
  const platform = platformOf(config, findings);
  const { defaultMachinePlatform, ...settings } = objectIn(platform && config.platform[platform]);

  const { baseDomain, publish } = config;
  const name = options.name ?? config.metadata.name;
  // A wrong name is reported once, at its own line.
  const domain = `${name && isDnsName(name) ? name : 'cluster'}.${baseDomain ?? 'invalid'}`;
  // Another provider, as in a rehearsal, has no use for a cloud's settings.
  const isMade = !options.userProvisioned && (options.provider ?? platform) === platform;
  const cloud = isMade ? draftCloud(platform, config, domain) : undefined;
  const made = cloud ?? (isMade ? draftPremises(platform, config) : undefined);
  if (platform) findings.push(...checkPlatform(platform, settings, config, made !== undefined));

  const draftPool = (pool: MachinePool, path: Path): DraftObject => {
    for (const other of Object.keys(pool.platform).filter((name) => platform && name !== platform)) {
      const message = `The cluster's platform is ${platform}. Remove the settings for ${other}.`;
      findings.push({ ...errorAt([...path, 'platform', other], 'invalid-value', message), onKey: true });
    }
    const own = objectIn(platform && pool.platform[platform]);
    const machine = merged(objectIn(defaultMachinePlatform), own);
    const from = isEmpty(own)
      ? ['platform', `${platform}`, 'defaultMachinePlatform']
      : [...path, 'platform', `${platform}`];
    const count = pool.replicas ?? (pool.name === 'edge' ? 0 : 3);
    const asWritten = isEmpty(machine) ? undefined : new Placed(machine, from);
    return {
      count: new Placed(count, [...path, 'replicas']),
      machine: made ? made.machine(own, path, { isEdge: pool.name === 'edge', count }) : asWritten,
    };
  };
  const compute = config.compute.length > 0 ? config.compute : [{ platform: {} }];
  const path = ['platform', platform ?? 'none'];
  const { document, origin } = settle({
    apiVersion: 'slipway/v1',
    kind: 'Cluster',
    name: name && new Placed(name, ['metadata', 'name']),
    provider: new Placed({ [platform ?? 'none']: made?.provider ?? { ...settings, baseDomain, publish } }, [
      'platform',
    ]),
    architecture: architectureOf(config, findings),
    controlPlane: draftPool(config.controlPlane, ['controlPlane']),
    pools: new Placed(
      compute.map((pool: MachinePool, index) => ({ name: pool.name, ...draftPool(pool, ['compute', index]) })),
      ['compute'],
    ),
    ...draftNetworks(config, { settings, path, cloud }, domain, findings),
    ...draftSite(config, findings),
  });
  findings.push(...(made?.findings() ?? []));

  // A field that was wrong has been reported, and is not missing as well.
  const isNews = ({ code, path }: Finding): boolean =>
    code !== 'missing-field' ||
    (salvage.trusts(path) && partAt(spelled.document, [...salvage.origin(path), 0]) === undefined);
  const inSpelled = [
    ...salvage.findings,
    ...noticeIdleFields(spelled.document, cloud?.honours),
    ...findings.filter(isNews).map((finding) => ({ ...finding, path: salvage.origin(finding.path) })),
  ];
  return {
    value: document,
    findings: [
      ...spelled.findings,
      ...inSpelled
        .map((finding) => ({ ...finding, path: spelled.origin(finding.path) }))
        .filter(
          ({ code, path }) => code !== 'no-effect' || !spelled.findings.some((one) => startsWith(path, one.path)),
        ),
    ],
    origin: (at: Path): Path => spelled.origin(salvage.origin(origin(at))),
    trusts: (at: Path): boolean => salvage.trusts(origin(at)),
  };
}

function checkWhole(config: InstallConfig, name: string | undefined): Finding[] {
  const required: [Path, unknown, string][] = [
    [['apiVersion'], config.apiVersion, 'Add "apiVersion: v1" at the top.'],
    [['metadata', 'name'], name ?? config.metadata.name, "Add the cluster's name."],
    [['baseDomain'], config.baseDomain, 'Add it: the API is api.<name>.<baseDomain>.'],
  ];
  const findings = required
    .filter(([, value]) => value === undefined)
    .map(([path, , advice]) => errorAt(path, 'missing-field', `${path.join('.')} is missing. ${advice}`));
  if (config.arbiter !== undefined) {
    const message = 'slipway has no arbiter nodes. Remove this, and give the control plane three replicas.';
    findings.push({ ...errorAt(['arbiter'], 'unsupported-field', message), onKey: true });
  }
  if (config.bootstrapInPlace && config.controlPlane.replicas !== 1) {
    const message = 'bootstrapInPlace is for one control plane. Set controlPlane.replicas to 1, or remove it.';
    findings.push({ ...errorAt(['bootstrapInPlace'], 'invalid-value', message), onKey: true });
  }
  return findings;
}

function platformOf(config: InstallConfig, findings: Finding[]): Platform | undefined {
  const named = Object.keys(config.platform);
  const other = otherPlatforms.find((name) => named.includes(name));
  if (other) {
    const message = `slipway does not read the platform ${other}. Use ${either(platforms)}; none suits any machines that you boot yourself.`;
    findings.push({ ...errorAt(['platform', other], 'unsupported-platform', message), onKey: true });
  } else if (named.length === 0) {
    findings.push(
      errorAt(['platform'], 'missing-field', `No platform is named. Add one, such as "platform: { none: {} }".`),
    );
  } else if (named.length > 1) {
    findings.push(errorAt(['platform'], 'invalid-value', `This names ${named.join(' and ')}. Keep one platform.`));
  }
  return named.length === 1 ? platforms.find((name) => name === named[0]) : undefined;
}

function architectureOf({ controlPlane, compute }: InstallConfig, findings: Finding[]): Placed | undefined {
  const pools = [
    new Placed(controlPlane.architecture ?? '', ['controlPlane', 'architecture']),
    ...compute.map(({ architecture = '' }, index) => new Placed(architecture, ['compute', index, 'architecture'])),
  ];
  const [first, ...others] = pools.filter(({ value }) => value !== '');
  for (const { from } of others.filter(({ value }) => value !== first?.value)) {
    findings.push(
      errorAt(from, 'invalid-value', `A cluster has one architecture, and an earlier pool has ${first?.value}.`),
    );
  }
  return first;
}

function objectIn(value: unknown): JsonObject {
  return isJsonObject(value) ? value : {};
}

function isEmpty(object: JsonObject): boolean {
  return Object.keys(object).length === 0;
}

/** Maps merge, and all else in `own` replaces. */
function merged(base: JsonObject, own: JsonObject): JsonObject {
  const entries = Object.entries(own).map(([key, value]): [string, Json] => [
    key,
    isJsonObject(value) ? merged(objectIn(base[key]), value) : value,
  ]);
  return { ...base, ...Object.fromEntries(entries) };
}
