import { isJsonObject, type Json, listAt, valueAt } from '../../base/json.ts';
import { someOf } from '../../base/words.ts';
import { amountAt, extendedRequests, offeredBy } from '../../devices/requests.ts';
import { conditionOf, fullNameOf, isCordoned, isReady, labelOf, nameOf, textAt } from '../../kube/objects.ts';
import { deviceKinds, deviceLabel, deviceResource, gpuResource, sgxResources } from '../../spec/devices.ts';
import { closest } from '../../spec/suggest.ts';
import type { Cause, Evidence } from '../evidence.ts';
import { hasOurPlugin } from './device-offers.ts';

/** `cause` follows the pods' names and what they ask for. */
type Obstacle = Pick<Cause, 'code' | 'cause' | 'fix'>;

const inBytes = `${sgxResources.enclave}, and for ${sgxResources.epc} in bytes`;

/** What earlier plugins offered, and what to ask for in its place. */
const olderNames = new Map([
  ['alpha.kubernetes.io/nvidia-gpu', gpuResource],
  ['kubernetes.azure.com/sgx_epc_mem_in_MiB', inBytes],
  ['openenclave.io/sgx_epc_MiB', inBytes],
  ['alibabacloud.com/sgx_epc_MiB', inBytes],
]);

const ours = [gpuResource, ...Object.values(sgxResources)];

/** Pods that no wait will give their device. One that waits its turn behind others is no finding. */
export function unmetRequests(evidence: Evidence): Cause[] {
  const nodes = evidence.objects('nodes');
  const groups = new Map<string, { obstacle: Obstacle; resource: string; pods: Json[] }>();
  for (const pod of evidence.objects('pods') ?? []) {
    if (!nodes || textAt(conditionOf(pod, 'PodScheduled'), 'reason') !== 'Unschedulable') continue;
    for (const [resource, amount] of extendedRequests(pod)) {
      const obstacle = obstacleTo(pod, resource, amount, nodes);
      if (!obstacle) continue;
      const key = `${resource} ${obstacle.cause}`;
      groups.set(key, groups.get(key) ?? { obstacle, resource, pods: [] });
      groups.get(key)?.pods.push(pod);
    }
  }
  return [...groups.values()].map(({ obstacle, resource, pods }) => {
    const names = someOf(pods.map(fullNameOf));
    const said = textAt(conditionOf(pods[0], 'PodScheduled'), 'message');
    return {
      ...obstacle,
      cause: `${pods.length > 1 ? `The pods ${names} wait` : `The pod ${names} waits`} for ${resource}, ${obstacle.cause}`,
      evidence: [evidence.lineInJson('api/pods.json', nameOf(pods[0]), said)],
    };
  });
}

function obstacleTo(pod: Json, resource: string, amount: number, nodes: Json[]): Obstacle | undefined {
  const most = Math.max(0, ...nodes.map((node) => amountAt(node, 'status', 'capacity', resource)));
  const offering = nodes.filter((node) => offeredBy(node, resource) >= amount);
  if (offering.length > 0) return barrierTo(pod, offering);
  if (most === 0) return absenceOf(resource, nodes);
  // Else a node has enough that are unhealthy, which is that node's finding.
  if (amount <= most) return undefined;
  const fix = `Ask for at most ${most} in one pod, or add a node with more.`;
  return { code: 'device-not-offered', cause: `of which no node has ${amount}.`, fix };
}

function absenceOf(resource: string, nodes: Json[]): Obstacle | undefined {
  const code = 'device-not-offered';
  const cause = 'which no node offers.';
  if (!ours.includes(resource)) {
    const offered = nodes.flatMap((node) => {
      const capacity = valueAt(node, 'status', 'capacity');
      return Object.keys(isJsonObject(capacity) ? capacity : {}).filter((name) => offeredBy(node, name) > 0);
    });
    const older = olderNames.get(resource);
    if (older) return { code: 'device-misnamed', cause: "which is an older plugin's name.", fix: `Ask for ${older}.` };
    const meant = closest(resource, [...new Set([...ours, ...offered.filter((name) => name.includes('/'))])]);
    if (meant && isSlip(resource, meant)) return { code: 'device-misnamed', cause, fix: `Did you mean ${meant}?` };
    return { code, cause, fix: 'Install the device plugin that offers it, or take the request out.' };
  }
  const kind = deviceKinds.find((one) => deviceResource[one].split('/')[0] === resource.split('/')[0]) ?? 'sgx';
  const meant = nodes.filter((node) => labelOf(node, deviceLabel[kind]) !== undefined);
  if (meant.length === 0)
    return { code, cause, fix: `Add a pool with "devices: [${kind}]". With "simulate: 1" it needs no hardware.` };
  if (!meant.some((node) => hasOurPlugin(node, kind)))
    return { code, cause, fix: `Its pool has "plugin: none". Install a device plugin, or take that setting out.` };
  // Then the nodes have findings of their own.
  if (meant.every((node) => offeredBy(node, deviceResource[kind]) === 0)) return undefined;
  return { code, cause, fix: `The nodes offer ${deviceResource[kind]} without it. Take the request out.` };
}

/** Another vendor's device, as amd.com/gpu, is near in its letters but no slip of the hand. */
function isSlip(resource: string, meant: string): boolean {
  const vendorOf = (name: string): string => name.split(/[./]/)[0] ?? '';
  return closest(vendorOf(resource), [vendorOf(meant)]) !== undefined;
}

function barrierTo(pod: Json, offering: Json[]): Obstacle | undefined {
  if (offering.every(isCordoned)) {
    const cause = `which only cordoned nodes offer: ${someOf(offering.map(nameOf))}.`;
    return { code: 'device-not-offered', cause, fix: 'Uncordon one, once its maintenance is over.' };
  }
  const barriers = offering.map((node) => listAt(node, 'spec', 'taints').find((taint) => keepsOff(taint, pod)));
  if (barriers.includes(undefined)) return undefined;
  const key = textAt(barriers[0], 'key');
  return {
    code: 'device-not-tolerated',
    cause: `but the nodes that offer it have a taint that is not tolerated, ${key}.`,
    fix: `Give the pod "tolerations: [{ key: ${key}, operator: Exists }]".`,
  };
}

/** Not by the taints that follow a node's state, which a pod should not be told to tolerate. */
function keepsOff(taint: Json, pod: Json): boolean {
  if (textAt(taint, 'effect') === 'PreferNoSchedule' || /^node\.\S*kubernetes\.io\//.test(textAt(taint, 'key')))
    return false;
  return !listAt(pod, 'spec', 'tolerations').some((toleration) => {
    const fits = (field: string): boolean => ['', textAt(taint, field)].includes(textAt(toleration, field));
    const takesValue =
      textAt(toleration, 'operator') === 'Exists' || textAt(toleration, 'value') === textAt(taint, 'value');
    return fits('key') && fits('effect') && takesValue;
  });
}

/** Intel's webhook, which slipway does not run, would add the enclave. A pod that is ready has it by other means. */
export function enclavesNotAskedFor(evidence: Evidence): Cause[] {
  const pods = (evidence.objects('pods') ?? []).filter((pod) => {
    const requests = extendedRequests(pod);
    const isFailing = textAt(pod, 'status', 'phase') === 'Running' && !isReady(pod);
    return isFailing && requests.has(sgxResources.epc) && !requests.has(sgxResources.enclave);
  });
  return pods.map((pod) => ({
    code: 'device-not-asked-for',
    cause: `The pod ${fullNameOf(pod)} is not ready, and asks for ${sgxResources.epc} alone, which gives it no device.`,
    evidence: [evidence.lineInJson('api/pods.json', nameOf(pod), sgxResources.epc)],
    fix: `Add "${sgxResources.enclave}: 1" to its limits.`,
  }));
}
