import { randomBytes } from 'node:crypto';
import * as z from 'zod';
import { SlipwayError } from '../../base/errors.ts';
import { type JsonObject, parseIfJson } from '../../base/json.ts';
import { type JoinToken, joinersGroup, joinTokenSecret, newJoinToken } from '../../kube/join-token.ts';
import { machineOrigin, providerNameOf } from '../../spec/providers.ts';
import type { NodeGroup } from '../../spec/spec.ts';
import { namespace, roleFor } from '../addons/objects.ts';
import type { Asset, AssetInputs, Assets } from '../graph.ts';
import { type NodeSettings, nodeSettingsSecret, planFormat } from './plan.ts';

const hourMs = 3_600_000;

const tokenSchema = z.object({ token: z.string().regex(/^[a-z0-9]{6}\.[a-z0-9]{16}$/), expiresAt: z.iso.datetime() });

/** Lasts 24 hours from when it is made, whenever the cluster comes up. */
export const joinToken: Asset<JoinToken> = {
  path: 'boot/token.json',
  forNewMachines: true,
  madeFrom: () => null,
  // Machines take a while to boot, so a token in its last hours is as good as gone.
  expiresAt: ({ expiresAt }) => Date.parse(expiresAt) - 2 * hourMs,
  make: () => `${JSON.stringify(newJoinToken(24 * hourMs))}\n`,
  read(text, file): JoinToken {
    const { data } = tokenSchema.safeParse(parseIfJson(text));
    if (data) return data;
    throw new SlipwayError('damaged-file', `${file} holds no join token.`, {
      hint: 'Remove it; slipway makes another.',
    });
  },
};

/** The id of the first token. A cluster may have begun with that one, and so must be told of any other. */
export const firstJoinToken: Asset<string> = {
  path: 'boot/first-token-id',
  madeFrom: () => null,
  make: async (_, assets) => `${(await assets.get(joinToken)).token.split('.')[0]}\n`,
  read: (text) => text.trim(),
};

/** Opens kubeadm's upload of the cluster's keys, which exists only while the bootstrap machine waits for control planes. */
export const certificateKey: Asset<string> = {
  path: 'boot/certificate-key',
  madeFrom: () => null,
  make: () => `${randomBytes(32).toString('hex')}\n`,
  read: (text) => text.trim(),
};

/** The spec without what no node needs, such as the login for a platform or the key of a CA. */
export function nodeSettings({ spec, versions }: AssetInputs): NodeSettings {
  const forNodes = <Group extends NodeGroup>(group: Group): Group => ({ ...group, machine: undefined });
  return {
    versions,
    spec: {
      ...spec,
      // A platform's bare name would stand for machines that slipway makes.
      provider: machineOrigin(spec) === 'self-booting' ? 'none' : providerNameOf(spec.provider),
      controlPlane: forNodes(spec.controlPlane),
      pools: spec.pools.map(forNodes),
      manifests: [],
      sshKeys: undefined,
      bundleUrl: undefined,
      certificateAuthority: undefined,
    },
  };
}

export function nodeSettingsObject(inputs: AssetInputs): JsonObject {
  const settings = JSON.stringify({ format: planFormat.version, ...nodeSettings(inputs) });
  return {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: nodeSettingsSecret, namespace },
    data: { 'settings.json': Buffer.from(settings).toString('base64') },
  };
}

/**
 * What lets machines join: the token, and the settings that they fetch with it.
 * Those stay out of their documents, which so are small and hold no pull secret.
 */
export async function admissionObjects(assets: Assets): Promise<JsonObject[]> {
  const rule = { apiGroups: [''], resources: ['secrets'], resourceNames: [nodeSettingsSecret], verbs: ['get'] };
  return [
    nodeSettingsObject(assets.inputs),
    ...roleFor('slipway:node-settings', { kind: 'Group', name: joinersGroup }, [rule]),
    joinTokenSecret(await assets.get(joinToken), "From slipway's boot documents"),
  ];
}
