import { SlipwayError } from '../../base/errors.ts';
import type { Settings } from '../../base/settings.ts';

/** `what` is the subject of the error's sentence, and `hint` the way to do without a download. */
export function refuseDownloads(what: string, hint: string, { offline, bundle }: Settings): void {
  if (offline) throw unavailable(what, 'SLIPWAY_OFFLINE forbids downloads', hint);
  if (bundle) throw unavailable(what, 'a bundle does not hold it', hint);
}

export function unavailable(what: string, reason: string, hint: string): SlipwayError {
  return new SlipwayError('not-cached', `${what} is not in the cache, and ${reason}.`, {
    kind: 'infrastructure',
    hint,
  });
}
