import type { Cause, Evidence } from '../evidence.ts';
import { lastMatch } from '../lines.ts';

const services = [
  { unit: 'containerd', code: 'runtime-stopped', effect: 'no container can start, and the kubelet sees none' },
  { unit: 'kubelet', code: 'kubelet-stopped', effect: 'the node runs no new pod and reports nothing' },
];

/** Their units restart them after any crash, so one that is inactive has been stopped, or never started. */
export function stoppedServices({ machines }: Evidence): Cause[] {
  return machines.flatMap((machine) =>
    services.flatMap(({ unit, code, effect }): Cause[] => {
      const found = machine.unit(unit);
      if (found?.state !== 'inactive' && found?.state !== 'failed') return [];
      const stop = lastMatch(machine.journal(unit), /^Stopped |Failed with result/);
      const cause: Cause = {
        code,
        machine: machine.name,
        cause: `${unit} is not running, so ${effect}.`,
        evidence: [found.line, stop],
        fix: `Run "systemctl start ${unit}" on the machine, or "slipway doctor --fix".`,
        ...(stop ? { hopelessAfterMs: 10_000 } : { isSymptom: true, follows: 'machine' }),
      };
      return [cause];
    }),
  );
}
