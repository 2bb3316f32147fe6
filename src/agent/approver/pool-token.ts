import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../base/errors.ts';
import { type KubeClient, unlessStatus } from '../../kube/client.ts';
import {
  joinTokenSecret,
  newJoinToken,
  poolTokenId,
  secretsPath,
  tokenLasting,
  tokenSecretName,
} from '../../kube/join-token.ts';

const lifetimeMs = 24 * 3_600_000;
const lookEveryMs = 10_000;
const path = `${secretsPath}/${tokenSecretName(poolTokenId)}`;

/** Sees to it that a machine which a cloud adds to a pool, however much later, finds a token to join with. */
export async function keepPoolToken(client: KubeClient): Promise<never> {
  for (;;) {
    await renewPoolToken(client).catch((error: unknown) => console.error(`the pools' token: ${messageOf(error)}`));
    await sleep(lookEveryMs);
  }
}

/** Replaces one that is gone, or past half its life. */
export async function renewPoolToken(client: KubeClient): Promise<void> {
  if (tokenLasting(await unlessStatus([404], client.json('GET', path)), lifetimeMs / 2)) return;
  const token = newJoinToken(lifetimeMs, poolTokenId);
  const body = joinTokenSecret(token, 'For self-scaling pools', { 'slipway/pool-token': 'true' });
  // Unlike a POST, an apply names its object, so the right to make one can be limited to this.
  const contentType = 'application/apply-patch+yaml';
  await client.text('PATCH', `${path}?fieldManager=slipway-approver&force=true`, { body, contentType });
  console.log(`The pools have a new join token, until ${token.expiresAt}`);
}
