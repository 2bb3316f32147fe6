import { join } from 'node:path';
import * as z from 'zod';
import { type StoredFile, StoredFormat } from '../../base/stored.ts';
import type { ClusterFolder } from '../folder.ts';
import type { RotationPhase } from './api.ts';

export interface Progress {
  /** The one that is under way. It is written before the phase begins, so a second run does all of it again. */
  phase: RotationPhase;
  /** From this time on, by the API's clock, a container that starts knows the new CA. */
  publishedAt?: string | undefined;
  /** Certificates had expired when it began. The folder's are renewed first, and then hide that the machines' still are. */
  hadExpired?: boolean | undefined;
}

const schema = z.object({
  phase: z.enum(['renewing', 'trusting', 'issuing', 'paused', 'dropping', 'replacing']),
  publishedAt: z.string().optional(),
  hadExpired: z.boolean().optional(),
});

export const rotationFormat = new StoredFormat(1, schema);

/** It lies with the keys that it describes, and exists only while a rotation is unfinished. */
export function progressFile(folder: ClusterFolder): StoredFile<Progress> {
  const hint = 'Remove it, and run "slipway rotate-certs --ca".';
  return rotationFormat.fileAt(join(folder.pathOf('assets'), 'pki', 'rotation.json'), hint);
}
