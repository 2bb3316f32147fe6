import { setTimeout as sleep } from 'node:timers/promises';
import { topologyOf } from '../assets/topology.ts';
import { SlipwayError } from '../base/errors.ts';
import type { Task } from '../base/events.ts';
import { redact } from '../base/redactor.ts';
import type { Machine } from '../providers/provider.ts';
import type { ClusterSpec } from '../spec/spec.ts';
import { causesIn, findingsOf } from './analyze.ts';
import { collectMachine, type Source } from './collect/machine.ts';
import { clusterFacts, shareOf } from './collect/plan.ts';
import { type Cause, Evidence } from './evidence.ts';
import { logBundleFormat } from './facts.ts';

/** A healthy create's waits are over before the first look. */
const restMs = 12_000;
const longestRestMs = 25_000;
const recheckMs = 4000;
const warnAfterMs = 30_000;

/** Ends a wait that has become long, if the cause is on one of `machines` and cannot heal. */
export async function unlessHopeless<T>(
  spec: ClusterSpec,
  machines: Machine[],
  task: Task,
  wait: Promise<T>,
): Promise<T> {
  const over = new AbortController();
  const watching = { ...task, debug: () => {}, signal: AbortSignal.any([task.signal, over.signal]) };
  try {
    return await Promise.race([wait, watch(spec, sourcesOf(spec, machines), watching)]);
  } finally {
    over.abort();
  }
}

function sourcesOf(spec: ClusterSpec, machines: Machine[]): Source[] {
  const { nodes, balancer } = topologyOf(spec);
  const places = [...nodes, ...(balancer ? [{ ...balancer, role: 'balancer' } as const] : [])];
  return machines.map((machine) => {
    const { role = 'control-plane', address = '' } = places.find(({ name }) => name === machine.name) ?? {};
    return { name: machine.name, role, address, open: async () => machine };
  });
}

async function watch(spec: ClusterSpec, sources: Source[], task: Task): Promise<never> {
  const suspicions = new Suspicions(performance.now());
  for (let lookMs = 0; ; ) {
    // A slow look means a busy host, which more looks would only slow down.
    const pauseMs = suspicions.isWorried ? recheckMs : Math.min(restMs + 3 * lookMs, longestRestMs);
    await sleep(pauseMs, undefined, { signal: task.signal });
    const start = performance.now();
    const causes = await look(spec, sources, task);
    lookMs = performance.now() - start;
    const { hopeless, lasting } = suspicions.weigh(causes, performance.now());
    if (hopeless.length > 0) throw failureFrom(hopeless);
    for (const { code, cause, machines, fix } of findingsOf(lasting))
      task.emit({ type: 'warning', code, message: `Still waiting, perhaps in vain. ${on(machines)}${cause} ${fix}` });
  }
}

async function look(spec: ClusterSpec, sources: Source[], task: Task): Promise<Cause[]> {
  const cluster = clusterFacts(spec, 'creating');
  const harvests = await Promise.all(
    sources.map((source) =>
      collectMachine(source, { ...shareOf(source, sources, cluster), depth: 'core', timeoutMs: 30_000 }, task),
    ),
  );
  const files = harvests.flatMap(({ facts, files }) =>
    [...files].map(([path, text]) => [`machines/${facts.name}/${path}`, redact(text)] as const),
  );
  const machines = harvests.map(({ facts }) => facts);
  const facts = {
    format: logBundleFormat.version,
    gatheredAt: new Date().toISOString(),
    cluster,
    machines,
    leftOut: [],
  };
  return causesIn(new Evidence(facts, new Map(files)));
}

/** Tells what lasts from what a busy machine shows for a moment. */
export class Suspicions {
  /** When each was first seen, of those that every look since has seen. */
  private since = new Map<string, number>();
  private readonly warned = new Set<string>();
  isWorried = false;

  constructor(private readonly startMs: number) {}

  /** `lasting` are given once each. */
  weigh(causes: Cause[], nowMs: number): { hopeless: Cause[]; lasting: Cause[] } {
    // A program words each crash anew.
    const keyOf = ({ code, machine, cause }: Cause): string => `${code} ${machine} ${cause.split(':', 1)}`;
    // What ended before the wait began may have been mended since.
    const current = causes.filter(({ isSymptom, agoMs = 0 }) => !isSymptom && agoMs <= nowMs - this.startMs);
    const earlier = this.since;
    this.since = new Map(current.map((cause) => [keyOf(cause), earlier.get(keyOf(cause)) ?? nowMs]));
    this.isWorried = current.some(({ hopelessAfterMs }) => hopelessAfterMs !== undefined);
    const hasLasted = (cause: Cause, ms: number): boolean => nowMs - (earlier.get(keyOf(cause)) ?? Number.NaN) >= ms;
    const hopeless = current.filter((cause) => hasLasted(cause, cause.hopelessAfterMs ?? Number.POSITIVE_INFINITY));
    const lasting = current.filter((cause) => hasLasted(cause, warnAfterMs) && !this.warned.has(keyOf(cause)));
    for (const cause of lasting) this.warned.add(keyOf(cause));
    return { hopeless, lasting };
  }
}

function failureFrom(causes: Cause[]): SlipwayError {
  const findings = findingsOf(causes);
  const { code = '', cause, machines = [] } = findings[0] ?? {};
  // The error's code is the same for any crash; the finding's tells why.
  return new SlipwayError(code === 'bad-flag' ? 'component-crashing' : code, `${on(machines)}${cause}`, { findings });
}

function on(machines: string[]): string {
  return machines.length > 0 ? `On ${machines.join(', ')}: ` : '';
}
