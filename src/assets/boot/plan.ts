import * as z from 'zod';
import { isJsonObject, type JsonObject } from '../../base/json.ts';
import { StoredFormat } from '../../base/stored.ts';
import { storedSpec } from '../../spec/stored.ts';

export const stateFolder = '/var/lib/slipway';
/** What a boot document brings. It is removed when the machine has done its part. */
export const bootFolder = `${stateFolder}/boot`;
export const planPath = `${bootFolder}/plan.json`;
/** The machine's own asset store, in which the first machine's document lays the cluster's keys. */
export const bootAssetsFolder = `${bootFolder}/assets`;

export const bundleName = 'bundle.tar';
export const bundlePath = `${stateFolder}/${bundleName}`;
export { bundlePort } from '../../spec/addresses.ts';

/** In kube-system. It holds the `NodeSettings`, for machines that have a join token. */
export const nodeSettingsSecret = 'slipway-node-settings';

export const nodeSettingsSchema = z.object({
  spec: storedSpec,
  versions: z.object({ kubernetes: z.string(), etcd: z.string() }),
});

/** All that a machine needs to know of its cluster to install itself. */
export type NodeSettings = z.infer<typeof nodeSettingsSchema>;

const objects = z.array(z.custom<JsonObject>(isJsonObject));

const founding = {
  settings: nodeSettingsSchema,
  /** slipway's manifests, as the user left them. */
  manifests: objects,
  added: objects,
  /** The join token, and what it gives the right to read. */
  admission: objects,
  tokenExpiresAt: z.iso.datetime(),
};

const access = { api: z.object({ address: z.string(), port: z.int() }), caPem: z.string(), token: z.string() };
const joining = { ...access, tokenExpiresAt: z.iso.datetime() };

const planSchema = z.discriminatedUnion('role', [
  z.object({ role: z.literal('single-node'), ...founding }),
  z.object({ role: z.literal('bootstrap'), ...founding, certificateKey: z.string() }),
  z.object({ role: z.literal('master'), ...joining, certificateKey: z.string() }),
  z.object({ role: z.literal('worker'), ...joining, pool: z.string() }),
  // Of a self-scaling pool. Its token only reads the one to join with.
  z.object({ role: z.literal('instance'), ...access, pool: z.string() }),
]);

export const planFormat = new StoredFormat(1, planSchema);

/** What a boot document tells the program on its machine. */
export type Plan = z.infer<typeof planSchema>;
export type PlanOf<Role extends Plan['role']> = Extract<Plan, { role: Role }>;
