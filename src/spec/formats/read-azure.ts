import type * as z from 'zod';
import { isJsonObject, type Json, type JsonObject } from '../../base/json.ts';
import { type Path, startsWith } from '../findings.ts';
import type { ClusterSpec, NodeGroup } from '../spec.ts';
import { azureMachineSchema, azureSchema } from './azure.ts';
import { conform, type Salvage } from './conform.ts';

/** Checks and defaults the settings that a config has in Azure's terms, which the general schema lets through. */
export function withAzureSettings(
  read: Salvage<ClusterSpec>,
  absolute: (path: string) => string,
): Salvage<ClusterSpec> {
  const { value: spec } = read;
  const findings = [...read.findings];
  const parts: { at: Path; part: Salvage<unknown> }[] = [];
  const check = <T>(schema: z.ZodType<T>, written: Json | undefined, at: Path): T => {
    const part = conform(schema, written ?? {});
    parts.push({ at, part });
    findings.push(...part.findings.map((finding) => ({ ...finding, path: [...read.origin(at), ...finding.path] })));
    return part.value;
  };
  const checked = <G extends NodeGroup>(group: G, path: Path): G => ({
    ...group,
    machine: asJson(check(azureMachineSchema, group.machine, [...path, 'machine'])),
  });

  const written = typeof spec.provider === 'string' ? undefined : spec.provider.azure;
  const settings = check(azureSchema, written, ['provider', 'azure']);
  const { identity, addons } = settings;
  for (const key of ['certificateFile', 'privateKeyFile'] as const) identity[key] &&= absolute(identity[key]);
  addons.cloudController.flags = Object.fromEntries(
    Object.entries(addons.cloudController.flags).map(([flag, value]) => [flag.replace(/^-+/, ''), value]),
  );
  return {
    value: {
      ...spec,
      provider: { azure: asJson(settings) },
      controlPlane: checked(spec.controlPlane, ['controlPlane']),
      pools: spec.pools.map((pool, index) => checked(pool, ['pools', index])),
    },
    findings,
    origin: read.origin,
    trusts: (path: Path): boolean =>
      read.trusts(path) && parts.every(({ at, part }) => !startsWith(path, at) || part.trusts(path.slice(at.length))),
  };
}

/** Leaves out the fields that are `undefined`. */
function asJson(value: object): JsonObject {
  const json: unknown = JSON.parse(JSON.stringify(value));
  return isJsonObject(json) ? json : {};
}
