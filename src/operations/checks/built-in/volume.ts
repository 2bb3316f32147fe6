import { Pending, waitFor } from '../../../base/wait.ts';
import { uidOf } from '../../../kube/objects.ts';
import { claimFor } from '../claim.ts';
import { deployment } from '../pods.ts';
import { type Check, checkFailed, placeOf, type Workbench } from '../workbench.ts';
import { lacksStorage } from './lacks.ts';

/** Only an empty volume gets a token, so a pod that finds its data gone prints another. */
const script = `trap exit TERM; [ -p /tmp/silence ] || mkfifo /tmp/silence; exec 3<>/tmp/silence
[ -e /data/token ] || { cat /proc/sys/kernel/random/uuid >/data/token; sync /data/token /data; }
while :; do
  token=nothing; read -r token </data/token
  [ "$token" = "$said" ] || echo "\${token:-nothing}"; said=$token
  read -t 0.5 -r _ <&3
done`;

/** A pod keeps a token in a volume of the default class, on a node that is not among `losingDisks`. */
export function volumeCheck(losingDisks: readonly string[]): Check {
  let written: string | undefined;
  const readers = new Set<string>();

  async function probe(bench: Workbench): Promise<void> {
    await waitFor(bench.task, async () => {
      const pods = await bench.readyPods('volume', 1);
      if (pods instanceof Pending) return pods;
      const [pod = null] = pods;
      const token = await bench.lastLine(pod);
      if (token instanceof Pending) return token;
      written ??= token;
      if (token !== written) throw checkFailed(`The pod ${placeOf(pod)} found the volume's data gone or changed.`);
      return readers.add(uidOf(pod));
    });
    const how = readers.size === 1 ? 'under the pod that wrote it' : 'when its pod was replaced';
    bench.note(`The volume kept its data ${how}.`, { pods: readers.size });
  }

  return {
    name: 'volume',
    async whyNot(bench): Promise<string | undefined> {
      const keepsOne = (await bench.hosts()).some((node) => !losingDisks.includes(node));
      return (await lacksStorage(bench)) ?? (keepsOne ? undefined : 'Every node that could hold it loses its disk.');
    },
    async setUp(bench): Promise<void> {
      const template = bench.site.placement.template('volume', { script, claim: 'kept' }, losingDisks);
      await bench.apply((await claimFor(bench)).claim, deployment('volume', 1, template));
      await probe(bench);
    },
    probe,
  };
}
