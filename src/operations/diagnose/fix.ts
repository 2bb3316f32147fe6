import { setTimeout as sleep } from 'node:timers/promises';
import { type Finding, messageOf } from '../../base/errors.ts';
import { redact } from '../../base/redactor.ts';
import { ForeignCluster } from '../aks-engine/foreign/cluster.ts';
import type { WaitOptions } from '../api.ts';
import { type Change, withChange } from '../change/change.ts';
import { unfinishedWarnings } from '../change/unfinished.ts';
import type { Examined } from '../examined.ts';
import { plannedMachines } from '../machines.ts';
import { runContextOf } from '../options.ts';
import type { ClusterRecord } from '../record.ts';
import type { RunContext } from '../steps.ts';
import { examineCluster } from './analyze.ts';
import type { Diagnosis } from './gather.ts';
import type { RepairResult } from './repair-result.ts';
import { type Repair, repairs } from './repairs.ts';
import type { Logins } from './sources.ts';

/** How long what was repaired may take to recover. */
const recoveryMs = 60_000;

type Look = (context: RunContext) => Promise<Diagnosis>;

/** Each repair once, in the findings' order, which puts the deepest cause first. */
export function repairsFor(findings: readonly Finding[], record: ClusterRecord): (Repair & { code: string })[] {
  const roles = new Map(plannedMachines(record.spec).map(({ name, role }) => [name, role]));
  const all = findings.flatMap(({ code, cause, machines }) =>
    (machines.length > 0 ? machines : ['']).flatMap((name) => {
      const isOnBalancer = roles.get(name) === 'balancer';
      const repair = repairs[code]?.({
        cause,
        node: roles.has(name) && !isOnBalancer ? name : '',
        isOnBalancer,
        record,
      });
      return repair ? { ...repair, code } : [];
    }),
  );
  return all.filter((repair, index) => all.findIndex((other) => isSame(other, repair)) === index);
}

function isSame(a: Pick<Repair, 'action' | 'machine'>, b: Pick<Repair, 'action' | 'machine'>): boolean {
  return a.action === b.action && a.machine === b.machine;
}

/** Repairs and looks again, until nothing is found or nothing is left to try. */
export async function repairCluster(cluster: Examined, options: WaitOptions & Logins = {}): Promise<RepairResult> {
  const look: Look = (context) => examineCluster(cluster, options, context);
  const context = runContextOf(options);
  const first = await look(context);
  if (cluster instanceof ForeignCluster) return { ...first, repairs: [] };
  // What a restore has stopped is meant to be so.
  const [restore] = await unfinishedWarnings(cluster, ['snapshot restore']);
  if (restore) context.emit({ type: 'warning', code: 'change-unfinished', message: restore });
  if (restore || repairsFor(first.findings, cluster.record).length === 0) return { ...first, repairs: [] };
  return withChange(cluster, 'doctor --fix', options, async (change) => {
    const made: RepairResult['repairs'] = [];
    for (let diagnosis = first; ; ) {
      const due = repairsFor(diagnosis.findings, cluster.record).filter(
        (one) => !made.some((other) => isSame(one, other)),
      );
      if (due.length === 0) return { ...diagnosis, repairs: made };
      for (const { code, machine, action, run } of due) {
        const error = await run(change).then(
          () => null,
          (failure: unknown) => {
            if (change.context.signal?.aborted) throw failure;
            return redact(messageOf(failure));
          },
        );
        made.push({ code, machine, action, error });
      }
      const repaired = made.slice(-due.length).flatMap(({ code, error }) => (error ? [] : code));
      const left = diagnosis.findings.map(({ code }) => code).filter((code) => !repaired.includes(code));
      diagnosis = await afterRecovery(change, look, left);
    }
  });
}

/** What is starting shows findings that call for no repair, so they are given time to go. */
async function afterRecovery({ context }: Change, look: Look, left: string[]): Promise<Diagnosis> {
  const deadline = performance.now() + recoveryMs;
  for (let shown = context; ; shown = { ...context, emit: () => {} }) {
    const diagnosis = await look(shown);
    if (diagnosis.findings.every(({ code }) => left.includes(code)) || performance.now() > deadline) return diagnosis;
    await sleep(2000);
  }
}
