import { textAt } from '../../kube/objects.ts';
import type { Cause, Evidence } from '../evidence.ts';
import { lastMatch } from '../lines.ts';
import type { MachineEvidence } from '../machine-evidence.ts';

const fixes = new Map([
  ['wrong-bundle', 'Serve the bundle that the boot documents were made with, or make them again for this one.'],
  ['token-expired', 'Make the boot documents again in the same folder, and boot a fresh machine from the new one.'],
]);

export function firstBoot(evidence: Evidence): Cause[] {
  const causes = evidence.machines.flatMap((machine) => bootOf(machine) ?? []);
  const status = evidence.json('api/bootstrap.json');
  if (causes.length > 0 || textAt(status, 'status') !== 'failed') return causes;
  const message = textAt(status, 'message');
  const line = evidence.lineInJson('api/bootstrap.json', '', message);
  const fix = 'Mend that, make the boot documents again, and boot fresh machines from them.';
  return [
    { code: 'first-boot-failed', cause: `Bootstrap has failed: ${message}`, evidence: [line], fix, hopelessAfterMs: 0 },
  ];
}

/** Only its last word counts, as it tries again after most failures. */
function bootOf(machine: MachineEvidence): Cause | undefined {
  const unit = machine.unit('slipway-boot');
  const said = machine.journal('slipway-boot').filter(({ fromSystemd }) => !fromSystemd);
  const last = said.at(-1);
  if (!unit || !last || last.text === 'done') return undefined;
  const about = { machine: machine.name, evidence: [last] };
  if (/^waiting for the bundle/.test(last.text)) {
    const isWrong = last.text.includes('another bundle');
    return {
      ...about,
      code: isWrong ? 'wrong-bundle' : 'bundle-not-fetched',
      cause: `The first boot is still ${last.text}`,
      fix: 'Put the bundle that the boot documents were made with where that says.',
      // The others get it from the bootstrap machine, through the endpoint.
      ...(machine.facts.role !== 'bootstrap' && { follows: 'cluster' }),
    };
  }
  const failure = /^error \[([\w-]+)\]: (.*)/;
  const error = lastMatch(unit.state === 'failed' || unit.restarts > 0 ? said.slice(-12) : [last], failure);
  const [, code = '', message] = failure.exec(error?.text ?? '') ?? [];
  if (!error && unit.state !== 'failed') return undefined;
  return {
    ...about,
    code: fixes.has(code) ? code : 'first-boot-failed',
    cause: `The first boot has failed: ${message ?? last.text}`,
    evidence: [error ?? last],
    fix:
      fixes.get(code) ??
      '"journalctl -u slipway-boot" on the machine says more. Once that is mended, restart the unit.',
    hopelessAfterMs: unit.state === 'failed' ? 0 : undefined,
  };
}
