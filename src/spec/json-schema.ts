import * as z from 'zod';
import type { ClusterConfig } from './config.ts';
import { slipwaySchema } from './formats/slipway.ts';

/** The JSON Schema of a config file, published as `schema/cluster.v1.json`. */
export function clusterJsonSchema(): Record<string, unknown> {
  const { $schema, ...schema } = z.toJSONSchema(slipwaySchema, { io: 'input', target: 'draft-7' });
  // Objects may leave these two out, but files may not.
  return { $schema, title: 'slipway cluster', ...schema, required: ['apiVersion', 'kind'] };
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
