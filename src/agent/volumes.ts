import { chmod, mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { removeTree } from '../base/files.ts';
import { type Json, listAt, valueAt } from '../base/json.ts';
import { finishAll } from '../base/wait.ts';
import { type KubeClient, unlessStatus } from '../kube/client.ts';
import { nameOf, textAt, uidOf } from '../kube/objects.ts';
import { provisioner, volumesFolder } from './contract.ts';
import { referenceTo, type Warn, warner } from './warnings.ts';

const annotation = (object: Json, key: string): string => textAt(object, 'metadata', 'annotations', key);
const provisionedBy = 'pv.kubernetes.io/provisioned-by';
const nodeAnnotation = 'slipway/node';
const claimKind = 'PersistentVolumeClaim';

/** Makes a folder on this node for each claim that the scheduler has placed here, and removes it on release. */
export class LocalVolumes {
  private readonly refuse: Warn;

  constructor(
    private readonly client: KubeClient,
    private readonly node: string,
  ) {
    this.refuse = warner(client, { kind: claimKind, reason: 'ProvisioningFailed', component: provisioner });
  }

  async provision(claims: Json[]): Promise<void> {
    const ours = claims.filter(
      (claim) =>
        annotation(claim, 'volume.kubernetes.io/storage-provisioner') === provisioner &&
        annotation(claim, 'volume.kubernetes.io/selected-node') === this.node &&
        !textAt(claim, 'spec', 'volumeName'),
    );
    await finishAll(
      ours.map(async (claim) => {
        const reason = whyUnservable(claim);
        await (reason ? this.refuse(claim, reason) : this.create(claim));
      }),
    );
  }

  async reclaim(volumes: Json[]): Promise<void> {
    const released = volumes.filter(
      (volume) =>
        annotation(volume, provisionedBy) === provisioner &&
        annotation(volume, nodeAnnotation) === this.node &&
        textAt(volume, 'status', 'phase') === 'Released' &&
        textAt(volume, 'spec', 'persistentVolumeReclaimPolicy') === 'Delete',
    );
    await finishAll(
      released.map(async (volume) => {
        // By name, not by the volume's own path, which could point anywhere.
        await removeTree(join(volumesFolder, nameOf(volume)));
        await unlessStatus([404], this.client.text('DELETE', `/api/v1/persistentvolumes/${nameOf(volume)}`));
      }),
    );
  }

  private async create(claim: Json): Promise<void> {
    const name = `pvc-${uidOf(claim)}`;
    const path = join(volumesFolder, name);
    const storageClassName = textAt(claim, 'spec', 'storageClassName');
    const storageClass = await this.client.json('GET', `/apis/storage.k8s.io/v1/storageclasses/${storageClassName}`);
    await mkdir(path, { recursive: true });
    await chmod(path, 0o777);
    const here = { key: 'kubernetes.io/hostname', operator: 'In', values: [this.node] };
    const body = {
      metadata: { name, annotations: { [provisionedBy]: provisioner, [nodeAnnotation]: this.node } },
      spec: {
        storageClassName,
        capacity: { storage: textAt(claim, 'spec', 'resources', 'requests', 'storage') },
        accessModes: listAt(claim, 'spec', 'accessModes'),
        persistentVolumeReclaimPolicy: textAt(storageClass, 'reclaimPolicy'),
        claimRef: referenceTo(claimKind, claim),
        local: { path },
        nodeAffinity: { required: { nodeSelectorTerms: [{ matchExpressions: [here] }] } },
      },
    };
    await unlessStatus([409], this.client.text('POST', '/api/v1/persistentvolumes', { body }));
  }
}

function whyUnservable(claim: Json): string | undefined {
  if (textAt(claim, 'spec', 'volumeMode') === 'Block') return 'A local volume is a folder, not a block device.';
  if (valueAt(claim, 'spec', 'dataSourceRef')) return 'A local volume starts empty; it cannot have a data source.';
  if (valueAt(claim, 'spec', 'selector')) return 'A claim with a selector needs an existing volume.';
  const shared = listAt(claim, 'spec', 'accessModes').find((mode) => String(mode).endsWith('Many'));
  return shared ? `A local volume lies on one node, so it cannot be ${shared}.` : undefined;
}
