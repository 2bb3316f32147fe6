import { createHash } from 'node:crypto';

/** SHA-256, in hex. */
export function digestOf(data: string | Uint8Array): string {
  return createHash('sha256').update(data).digest('hex');
}
