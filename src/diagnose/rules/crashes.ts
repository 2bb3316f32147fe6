import { staticPods } from '../../kube/static-pods.ts';
import { isOwnPod } from '../components.ts';
import type { Cause, Evidence } from '../evidence.ts';
import { gistOf, type Line, lastMatch, lastWords } from '../lines.ts';
import type { MachineEvidence } from '../machine-evidence.ts';

/** A program that ended when it should not have, and has not run for long since. */
interface Crash {
  program: string;
  restarts: number;
  agoMs: number;
  /** It ended too soon to have waited for anything. */
  isPrompt: boolean;
  isOwn: boolean;
  /** What it said in that run. */
  said: Line[];
  ending: Line;
  wasOutOfMemory?: boolean;
  /** Where its flags are now, if that is known. */
  flags?: { place: string; text: string } | undefined;
}

/** Until a program has run this long, it may be about to crash again. */
const provenAfterMs = 15_000;

const textOf = (lines: Line[]): string => lines.map(({ text }) => text).join('\n');

function unitCrash(machine: MachineEvidence, program: string): Crash | undefined {
  const unit = machine.unit(program);
  if (!unit || (unit.restarts === 0 && unit.state !== 'failed') || unit.state === 'inactive') return undefined;
  const journal = machine.journal(program);
  const exits = journal.filter(({ fromSystemd, text }) => fromSystemd && text.includes('Failed with result'));
  const [ending, before] = [exits.at(-1), exits.at(-2)];
  if (!ending || (unit.state === 'active' && ending.agoMs > provenAfterMs)) return undefined;
  const said = journal.filter(
    ({ line, fromSystemd }) => !fromSystemd && line < ending.line && line > (before?.line ?? 0),
  );
  const isPrompt = before !== undefined && before.agoMs - ending.agoMs < provenAfterMs;
  const flags = {
    place: `/etc/systemd/system/${program}.service or /var/lib/kubelet/kubeadm-flags.env`,
    text: `${unit.command}\n${textOf(machine.lines('config/kubeadm-flags.env'))}`,
  };
  return { program, restarts: unit.restarts, agoMs: ending.agoMs, isPrompt, isOwn: true, said, ending, flags };
}

function containerCrashes(machine: MachineEvidence): Crash[] {
  const { runs } = machine;
  // A new pod takes the place of one whose name differs at most in its random end.
  const placeOf = ({ pod, container }: (typeof runs)[number]): string =>
    isOwnPod(pod) ? container : `${pod.split('-')[0]}/${container}`;
  const newest = runs.filter((run) => runs.find((other) => placeOf(other) === placeOf(run)) === run);
  return newest.flatMap((latest): Crash[] => {
    const isUnproven = latest.end !== undefined || latest.startedAgoMs < provenAfterMs;
    const run = runs.find(({ folder, end }) => folder === latest.folder && end);
    if (!isUnproven || !run?.end || run.end.exitCode === 0) return [];
    const { container: program, restarts, end } = run;
    const manifest = `manifests/${program}.yaml`;
    const crash = {
      ...{ program, restarts, agoMs: end.agoMs, said: run.log(), ending: run.line, isOwn: isOwnPod(run.pod) },
      isPrompt: run.startedAgoMs - end.agoMs < provenAfterMs && end.exitCode < 128,
      wasOutOfMemory: end.reason === 'OOMKilled',
      flags: staticPods.includes(program)
        ? { place: `/etc/kubernetes/${manifest}`, text: textOf(machine.lines(manifest)) }
        : undefined,
    };
    return [crash];
  });
}

function crashesOn(machine: MachineEvidence): Crash[] {
  const units = ['containerd', 'kubelet'].flatMap((unit) => unitCrash(machine, unit) ?? []);
  const order = ({ program }: Crash): number => staticPods.indexOf(program) + 1 || 9;
  return [...units, ...containerCrashes(machine).sort((a, b) => order(a) - order(b))];
}

const refusedFlag =
  /unknown flag: --([\w.-]+)|not defined: -+([\w.-]+)|invalid (?:argument|value) .* for (?:flag -+|\\?"(?:-\w, )?--)([\w.-]+)/;

const configFields = new Map([
  ['kube-apiserver', 'apiServer'],
  ['kube-controller-manager', 'controllerManager'],
  ['kube-scheduler', 'scheduler'],
  ['kube-proxy', 'kubeProxy'],
]);

/** The flag that a program blames: in a parser's usual words, or by naming one that it was given. */
function blamedFlag({ said, flags, isPrompt }: Crash): { flag: string; line: Line } | undefined {
  const refusal = lastMatch(said, refusedFlag);
  const refused = refusal && refusedFlag.exec(refusal.text)?.slice(1).find(Boolean);
  if (refusal && refused) return { flag: refused, line: refusal };
  const line = isPrompt ? lastMatch(said.slice(-3), /"command failed"|^Error: /) : undefined;
  const named = [...(line?.text.matchAll(/--([a-z][\w-]+)/g) ?? [])].map(([, flag = '']) => flag);
  const flag = named.find((each) => flags?.text.includes(`--${each}=`));
  return line && flag ? { flag, line } : undefined;
}

function isMended({ flags }: Crash, flag: string): boolean {
  // A unit may have its flags from a file that was not gathered, but then it has just crashed again.
  return flags?.place.includes('manifests') === true && !flags.text.includes(`-${flag}`);
}

export function badFlags({ machines }: Evidence): Cause[] {
  return machines.flatMap((machine) =>
    crashesOn(machine).flatMap((crash): Cause[] => {
      const { program, flags, isOwn, agoMs } = crash;
      const blamed = blamedFlag(crash);
      // Another's pod that ended once may be a job, which is no part of the cluster.
      if (!blamed || isMended(crash, blamed.flag) || (!isOwn && crash.restarts === 0)) return [];
      const field = `flags.${configFields.get(program) ?? program}`;
      const there = flags
        ? `On a running machine, mend it in ${flags.place}, or have "slipway doctor --fix" write that again.`
        : "In a running cluster, mend the pod's owner.";
      const cause = {
        code: 'bad-flag',
        machine: machine.name,
        cause: `${program} does not start with its flag --${blamed.flag}: ${gistOf(blamed.line).replace(/^Error: /, '')}`,
        evidence: [blamed.line],
        fix: isOwn
          ? `Correct or remove it in the config's ${field}, or in the patch that sets it; "slipway apply" takes that to a created cluster. ${there}`
          : there,
        hopelessAfterMs: isOwn ? 0 : undefined,
        agoMs: flags?.text.includes(`-${blamed.flag}`) ? 0 : agoMs,
      };
      return [cause];
    }),
  );
}

/** What a program says when another is slow or away. */
const blamesAnother =
  /refused|unreachable|no route|timed? ?out|deadline exceeded|leader ?election|lease|forbidden|unavailable|reset by peer|\bEOF\b|\.sock\b|already in use/i;

export function crashLoops({ machines }: Evidence): Cause[] {
  return machines.flatMap((machine) =>
    crashesOn(machine).flatMap((crash, index, all): Cause[] => {
      const { program, restarts, isPrompt, isOwn, agoMs } = crash;
      const words = lastWords(crash.said);
      const isOwnFault = isPrompt && !blamesAnother.test(words?.text ?? '');
      // A busy machine makes a healthy program lose its lease now and then.
      if (restarts < (isOwnFault || crash.wasOutOfMemory ? 1 : 3) || blamedFlag(crash)) return [];
      if (!isOwnFault && all.slice(0, index).some((earlier) => earlier.restarts > 0)) return [];
      const why = crash.wasOutOfMemory ? 'it runs out of memory' : words ? gistOf(words) : 'it says nothing';
      const cause: Cause = {
        code: 'component-crashing',
        machine: machine.name,
        cause: `${program} keeps crashing: ${why}`,
        evidence: [words ?? crash.ending],
        fix: crash.wasOutOfMemory
          ? 'Give it or its machine more memory.'
          : 'Check the flags, feature gates, patches and files that reach it.',
        follows: isOwnFault ? 'machine' : 'cluster',
        hopelessAfterMs: isOwn && isOwnFault && restarts >= 2 ? 0 : undefined,
        agoMs,
      };
      return [cause];
    }),
  );
}
