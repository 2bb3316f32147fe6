import { listAt } from '../../base/json.ts';
import { isTerminating, nameOf, textAt } from '../../kube/objects.ts';
import { staticPods } from '../../kube/static-pods.ts';
import { isOwnPod } from '../components.ts';
import type { Cause, Evidence } from '../evidence.ts';
import type { Line } from '../lines.ts';
import type { MachineEvidence } from '../machine-evidence.ts';

interface Lack {
  machine: string;
  image: string;
  /** Absent for the image of every pod's sandbox. */
  pod?: string;
  words: string;
  line: Line | undefined;
  agoMs: number;
}

const pullFailure = /ErrImagePull|ImagePullBackOff|ErrImageNeverPull|InvalidImageName/;
/** The kubelet repeats itself more often than this. */
const staleAfterMs = 45_000;

/** From the kubelet's journal, which serves with no API too. */
function lacksOn(machine: MachineEvidence, asksApi: boolean): Lack[] {
  const present = machine.lines('images.txt').map(({ text }) => text);
  const recent = machine
    .journal('kubelet')
    .filter(({ text, agoMs }) => agoMs < staleAfterMs && text.includes('Error syncing pod'));
  return recent.reverse().flatMap((line): Lack[] => {
    const words = line.text.replace(/\\+"/g, '"');
    const image = /image (?:name |tag )?"([^"]+)"/.exec(words)?.[1];
    const pod = /pod="kube-system\/([^"]+)"/.exec(words)?.[1];
    if (!image || present.some((name) => name === image || name.endsWith(`/${image}`))) return [];
    const lack = { machine: machine.name, image, words, line, agoMs: line.agoMs };
    if (words.includes('sandbox image')) {
      const hasStartedSince = machine.runs.some(({ startedAgoMs }) => startedAgoMs < line.agoMs);
      return hasStartedSince ? [] : [lack];
    }
    if (!pod || !pullFailure.test(words)) return [];
    const component = staticPods.find((name) => pod.startsWith(`${name}-`));
    const isStillWanted = component
      ? machine.lines(`manifests/${component}.yaml`).some(({ text }) => text.replaceAll('"', '').endsWith(` ${image}`))
      : !asksApi;
    return isStillWanted ? [{ ...lack, pod }] : [];
  });
}

function lacksInApi(evidence: Evidence): Lack[] {
  return (evidence.objects('pods') ?? []).flatMap((pod) =>
    ['initContainerStatuses', 'containerStatuses'].flatMap((list) =>
      listAt(pod, 'status', list).flatMap((status): Lack[] => {
        const [reason = '', words = ''] = ['reason', 'message'].map((key) => textAt(status, 'state', 'waiting', key));
        if (!pullFailure.test(reason) || isTerminating(pod)) return [];
        const line = evidence.lineInJson('api/pods.json', nameOf(pod), words || reason);
        const machine = textAt(pod, 'spec', 'nodeName');
        return [{ machine, image: textAt(status, 'image'), pod: nameOf(pod), words, line, agoMs: 0 }];
      }),
    ),
  );
}

export function missingImages(evidence: Evidence): Cause[] {
  const { name } = evidence.facts.cluster;
  const asksApi = evidence.objects('pods') !== undefined;
  const lacks = [...evidence.machines.flatMap((machine) => lacksOn(machine, asksApi)), ...lacksInApi(evidence)];
  const distinct = lacks.filter(
    (lack) => lacks.find(({ machine, image }) => machine === lack.machine && image === lack.image) === lack,
  );
  return distinct.map(({ machine, image, pod, words, line, agoMs }) => {
    const isFinal =
      image.startsWith('localhost/') || /not found|denied|unauthorized|NeverPull|InvalidImageName/i.test(words);
    // A registry that is slow or overloaded may yet serve it.
    const patienceMs = isFinal ? 0 : /lookup |unreachable|refused|x509/.test(words) ? 20_000 : undefined;
    return {
      code: 'image-missing',
      machine,
      cause: `The image ${image} is not on the node and cannot be pulled, so ${pod ? 'a system pod cannot' : 'no pod can'} start.`,
      evidence: [line],
      fix: `Correct its name where it is set, let the node reach its registry, or bring it with "slipway load archive --name ${name}".`,
      hopelessAfterMs: !pod || isOwnPod(pod) ? patienceMs : undefined,
      agoMs,
    };
  });
}
