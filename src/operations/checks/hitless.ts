import type { Json } from '../../base/json.ts';
import { hasFinished, isTerminating, restartsOf, textAt, uidOf } from '../../kube/objects.ts';
import { type Check, checkFailed, placeOf, type Workbench } from './workbench.ts';

/** What has befallen a check's pods since `before`, if anything that a control-plane phase must not do. */
export function harmDone(before: readonly Json[], now: readonly Json[]): string | undefined {
  const [earlier, later] = [before, now].map((pods) => new Map(pods.map((pod) => [uidOf(pod), pod])));
  const harmTo = (pod: Json): string | undefined => {
    const [was, is] = [earlier?.get(uidOf(pod)), later?.get(uidOf(pod))];
    if (was && (hasFinished(was) || isTerminating(was))) return undefined;
    if (!is || (was && isTerminating(is))) return 'was deleted';
    if (textAt(is, 'status', 'phase') === 'Failed') return 'failed';
    return restartsOf(is) > restartsOf(was) ? 'restarted' : undefined;
  };
  for (const pod of [...before, ...now]) {
    const harm = harmTo(pod);
    if (harm) return `The pod ${placeOf(pod)} ${harm} while the control plane was being changed.`;
  }
  return undefined;
}

export async function requireUnharmed(check: Check, before: readonly Json[], bench: Workbench): Promise<void> {
  const now = await bench.pods();
  if (!harmDone(before, now)) return;
  // Only an event still tells why a pod is gone.
  const events = check.givesWay ? await bench.list(bench.pathOf('events?fieldSelector=reason%3DPreempted')) : [];
  const preempted = events.map((event) => textAt(event, 'involvedObject', 'uid'));
  const counts = (pod: Json): boolean => !preempted.includes(uidOf(pod));
  const harm = harmDone(before.filter(counts), now.filter(counts));
  if (!harm) return;
  const failed = now.find((pod) => textAt(pod, 'status', 'phase') === 'Failed' && harm.includes(placeOf(pod)));
  throw checkFailed(failed ? `${harm} Its last words: ${await bench.lastWordsOf(failed)}` : harm);
}
