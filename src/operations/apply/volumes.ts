import { provisioner, volumesFolder } from '../../agent/contract.ts';
import type { Task } from '../../base/events.ts';
import { type Json, listAt, valueAt } from '../../base/json.ts';
import { type KubeClient, unlessStatus } from '../../kube/client.ts';
import { nameOf, textAt } from '../../kube/objects.ts';
import { list, waitOnApi } from '../../kube/waits.ts';
import { runScript } from '../../node/scripts.ts';
import type { Machine } from '../../providers/provider.ts';
import type { DoomedVolume } from './api.ts';

const path = '/api/v1/persistentvolumes';

/** Whoever made them: those that lie on a node's disk and are tied to it by its name. */
async function localVolumes(client: KubeClient, node: string, task: Task): Promise<Json[]> {
  const isHere = (volume: Json): boolean =>
    listAt(volume, 'spec', 'nodeAffinity', 'required', 'nodeSelectorTerms')
      .flatMap((term) => listAt(term, 'matchExpressions'))
      .some((one) => textAt(one, 'key') === 'kubernetes.io/hostname' && listAt(one, 'values').includes(node));
  const all = await waitOnApi(task, () => list(client, path, task.signal));
  return all.filter((one) => isHere(one) && (valueAt(one, 'spec', 'local') ?? valueAt(one, 'spec', 'hostPath')));
}

function described(volume: Json, node: string): DoomedVolume {
  const [namespace, name] = ['namespace', 'name'].map((field) => textAt(volume, 'spec', 'claimRef', field));
  return { name: nameOf(volume), node, claim: name ? `${namespace}/${name}` : null };
}

function isSlipways(volume: Json): boolean {
  return textAt(volume, 'metadata', 'annotations', 'pv.kubernetes.io/provisioned-by') === provisioner;
}

export async function volumesOn(client: KubeClient, nodes: string[], task: Task): Promise<DoomedVolume[]> {
  const lists = nodes.map(async (node) => (await localVolumes(client, node, task)).map((one) => described(one, node)));
  return (await Promise.all(lists)).flat();
}

/** A new disk gets an empty folder for each of the old one's volumes, or their pods would never start again. */
export async function remakeVolumes(client: KubeClient, machine: Machine, task: Task): Promise<void> {
  const volumes = await localVolumes(client, machine.name, task);
  if (volumes.length === 0) return;
  const folders = volumes.filter(isSlipways).map((volume) => `${volumesFolder}/${nameOf(volume)}`);
  const purpose = `make the volumes of ${machine.name} again`;
  const made = await runScript(machine, { script: 'empty-volumes.sh', args: folders, purpose }, task);
  for (const volume of volumes) {
    const { name, claim } = described(volume, machine.name);
    if (isSlipways(volume) && !made.split('\n').includes(`${volumesFolder}/${name}`)) continue;
    const fate = isSlipways(volume)
      ? 'It is there again, empty.'
      : 'slipway did not make it, so make its folder again.';
    const message = `The volume ${name}${claim ? ` of the claim ${claim}` : ''} was on the old disk of ${machine.name}. ${fate}`;
    task.emit({ type: 'warning', code: 'volume-emptied', message });
  }
}

/** For a node that has gone. A volume stays until its claim is deleted, which is the user's to do. */
export async function giveUpVolumes(client: KubeClient, node: string, task: Task): Promise<void> {
  for (const volume of await localVolumes(client, node, task)) {
    const { name, claim } = described(volume, node);
    const remove = (): Promise<unknown> => client.text('DELETE', `${path}/${name}`, { signal: task.signal });
    if (isSlipways(volume)) await waitOnApi(task, () => unlessStatus([404], remove()));
    if (!claim || textAt(volume, 'status', 'phase') !== 'Bound') continue;
    const message = `The claim ${claim} had its volume on ${node}, so no pod can use it any more. Delete it and its pod; a claim that is made anew gets an empty volume.`;
    task.emit({ type: 'warning', code: 'volume-lost', message });
  }
}
