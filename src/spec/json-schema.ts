import * as z from 'zod';
import type { ClusterConfig } from './config.ts';
import { platformTerms } from './formats/platform-terms.ts';
import { providerWith } from './formats/site.ts';
import { slipwaySchema } from './formats/slipway.ts';

type JsonSchema = Record<string, unknown>;

/** Only such settings have `publish` with a capital. */
const asInstallConfig = z
  .looseObject({ publish: z.enum(['External', 'Internal', 'Mixed']).describe('As the install-config has it.') })
  .describe("An install-config's settings, as convert keeps them for machines that you boot.");

function inJson(schema: z.ZodType): JsonSchema {
  const { $schema: _, ...rest } = z.toJSONSchema(schema, { io: 'input', target: 'draft-7' });
  return rest;
}

/** Holds each group's `machine` to the terms of the platform, where slipway makes the machines. */
function machineRule(platform: string): JsonSchema {
  const group = { type: 'object', properties: { machine: { $ref: `#/definitions/${platform}Machine` } } };
  const having = (key: string, value: JsonSchema): JsonSchema => ({
    type: 'object',
    required: [key],
    properties: { [key]: value },
  });
  return {
    if: having('provider', { anyOf: [{ const: platform }, having(platform, { not: inJson(asInstallConfig) })] }),
    // biome-ignore lint/suspicious/noThenProperty: it is JSON Schema's word.
    then: { properties: { controlPlane: group, pools: { type: 'array', items: group } } },
  };
}

/** The JSON Schema of a config file, published as `schema/cluster.v1.json`. */
export function clusterJsonSchema(): JsonSchema {
  const { provider } = slipwaySchema.shape;
  const inFull = providerWith((name) =>
    z.union([platformTerms[name]().settings, asInstallConfig, z.null()]).optional(),
  );
  const machines = Object.entries(platformTerms).filter(([name]) => name !== 'baremetal');
  return {
    $schema: 'http://json-schema.org/draft-07/schema#',
    title: 'slipway cluster',
    ...inJson(slipwaySchema.extend({ provider: inFull.default('auto').describe(provider.description ?? '') })),
    // Objects may leave these two out, but files may not.
    required: ['apiVersion', 'kind'],
    allOf: machines.map(([name]) => machineRule(name)),
    definitions: Object.fromEntries(machines.map(([name, terms]) => [`${name}Machine`, inJson(terms().machine)])),
  };
}

/** Makes optional fields count, since a type without one is assignable to a type with it. */
type Filled<T> = T extends object ? { [K in keyof T]-?: Filled<Exclude<T[K], undefined>> } : T;

type Fits<A extends B, B> = A;

type Accepted = z.input<typeof slipwaySchema>;

/** Stops compiling when the hand-written `ClusterConfig` and the schema drift apart. */
export type ConfigMatchesSchema = [
  Fits<ClusterConfig, Accepted>,
  Fits<Accepted, ClusterConfig>,
  Fits<Filled<ClusterConfig>, Filled<Accepted>>,
  Fits<Filled<Accepted>, Filled<ClusterConfig>>,
];
