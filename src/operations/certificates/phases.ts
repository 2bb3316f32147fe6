import { SlipwayError } from '../../base/errors.ts';
import type { RotationChoices, RotationPhase } from './api.ts';

export interface Standing {
  /** The phase that an earlier run had reached. */
  reached: RotationPhase | undefined;
  authorityExpired: boolean;
}

export function changesAuthorities(phase: RotationPhase | undefined): boolean {
  return phase !== undefined && phase !== 'renewing';
}

/** Those still to be done. `finish` is the command that replaces the authorities. */
export function phasesFor(
  { reached, authorityExpired }: Standing,
  choices: RotationChoices,
  finish: string,
): RotationPhase[] {
  const { ca = false, pause = false } = choices;
  const refusal = (code: string, message: string): SlipwayError =>
    new SlipwayError(code, message, { kind: 'usage', hint: `Run ${finish}.` });
  if (!ca) {
    if (pause) throw new SlipwayError('invalid-option', 'Only a rotation with --ca can pause.', { kind: 'usage' });
    if (changesAuthorities(reached)) throw refusal('change-unfinished', 'A rotation of the authorities is unfinished.');
    if (authorityExpired)
      throw refusal('authority-expired', 'An authority has expired, so nothing that it signs would be accepted.');
    return ['renewing'];
  }
  const isAtOnce = authorityExpired || reached === 'replacing';
  if (pause && (isAtOnce || reached === 'dropping')) {
    const why = isAtOnce ? 'An old authority has expired' : 'The old authorities are being dropped';
    throw refusal('invalid-option', `${why}, so there is no trust left to keep.`);
  }
  if (isAtOnce) return ['replacing'];
  const last = pause ? 'paused' : 'dropping';
  if (reached === 'paused' || reached === 'dropping') return [last];
  return reached === 'issuing' ? ['issuing', last] : ['trusting', 'issuing', last];
}
