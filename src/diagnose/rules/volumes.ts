import type { Cause, Evidence } from '../evidence.ts';
import { actionFor, type StuckVolume, stuckVolumesFile, stuckVolumesIn } from '../volumes/survey.ts';

export function stuckVolumes(evidence: Evidence): Cause[] {
  return stuckVolumesIn(evidence.json(stuckVolumesFile)).map((volume) => {
    const { name, state, complaint, diskId, disk, outcome } = volume;
    const explanation = /toBeDetached|detachOption/.test(complaint)
      ? " The driver asks for the detach with a field that this cloud's API does not have, and will for every disk."
      : '';
    return {
      code: 'volume-stuck',
      machine: disk?.holders[0]?.node,
      cause: `The volume ${name} ${state}${whereabouts(volume)}.${explanation}`,
      evidence: [complaint, diskId].filter(Boolean).map((value) => evidence.lineInJson(stuckVolumesFile, name, value)),
      fix:
        'reason' in outcome
          ? `slipway leaves it alone. ${outcome.reason} ${outcome.advice}`
          : `"slipway doctor --fix" will ${actionFor(volume)}.`,
    };
  });
}

function whereabouts({ disk }: StuckVolume): string {
  if (disk === undefined) return '';
  if (disk === null) return ', and its disk is gone';
  const holders = disk.holders.map(({ name }) => name).join(' and ');
  return `, and its disk ${disk.name} is ${holders ? `still attached to ${holders}` : 'attached to nothing'}`;
}
