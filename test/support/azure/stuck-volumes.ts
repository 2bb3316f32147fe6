// Brings volumes into the state that users of Hub reported. Kubernetes' own controllers bind, attach and release them;
// the kubelet and the faulty disk driver, which exists only as an image, are played here.
import { once } from 'node:events';
import { request } from 'node:https';
import { json } from 'node:stream/consumers';
import { ClientSecretCredential } from '@azure/identity';
import { expect } from 'vitest';
import { patiently, pod } from '../user.ts';

export const volumeControllers = ['persistentvolume-binder', 'attachdetach', 'pv-protection', 'pvc-protection'];
export const volumes = '/api/v1/persistentvolumes';
export const attachments = '/apis/storage.k8s.io/v1/volumeattachments';
const inDefault = '/api/v1/namespaces/default';

const driver = 'disk.csi.azure.com';
const attacher = 'external-attacher/disk-csi-azure-com';
const size = { storage: '8Gi' };
const accessModes = ['ReadWriteOnce'];

export function storageStage(api, cloud, group) {
  const isInstance = ({ id }) => /virtualMachineScaleSets/i.test(id);
  const disksOf = async ({ id }) => (await cloud.arm('GET', id)).properties.storageProfile.dataDisks;
  const change = (machine, dataDisks) => [
    isInstance(machine) ? 'PUT' : 'PATCH',
    machine.id,
    { ...(isInstance(machine) && { location: cloud.location }), properties: { storageProfile: { dataDisks } } },
  ];
  const attachmentOf = async (name) =>
    (await api.list(attachments)).find(({ spec }) => spec.source.persistentVolumeName === name);
  const phaseOf = async (name) => (await api.get(`${volumes}/${name}`)).status.phase;

  /** Over the wire, signed in, and with the API version that Hub has. */
  async function callAsDriver(method, id, body) {
    const { tenantId, clientId, clientSecret } = cloud.credentials;
    const signIn = { authorityHost: cloud.url, disableInstanceDiscovery: true, tlsOptions: { ca: cloud.ca } };
    const credential = new ClientSecretCredential(tenantId, clientId, clientSecret, signIn);
    const { token } = await credential.getToken(`${cloud.audience}/.default`);
    const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
    const version = id.includes('/disks/') ? '2019-07-01' : '2020-06-01';
    const sent = request(`${cloud.url}${id}?api-version=${version}`, { method, headers, ca: cloud.ca });
    const [response] = await once(sent.end(body && JSON.stringify(body)), 'response');
    expect(response.statusCode).toBeGreaterThanOrEqual(400);
    return JSON.stringify((await json(response)).error);
  }

  const stage = {
    attachmentOf,
    phaseOf,
    /** The names of a machine's data disks. */
    heldBy: async (machine) => (await disksOf(machine)).map(({ name }) => name),
    hasDisk: (name) => cloud.resources('disks').some((disk) => disk.name === name),

    async addNode(name, machine) {
      const annotations = { 'volumes.kubernetes.io/controller-managed-attach-detach': 'true' };
      const spec = { providerID: `azure://${machine.id}` };
      await api.apply({ apiVersion: 'v1', kind: 'Node', metadata: { name, annotations }, spec });
      await api.merge(`/api/v1/nodes/${name}/status`, { status: { conditions: [{ type: 'Ready', status: 'True' }] } });
      return { ...machine, node: name };
    },

    async attach(disk, machine) {
      const held = await disksOf(machine);
      const lun = Math.max(-1, ...held.map((entry) => entry.lun)) + 1;
      await cloud.arm(...change(machine, [...held, { lun, createOption: 'Attach', managedDisk: { id: disk.id } }]));
    },

    /** A volume and a claim of one name, bound. */
    async addVolume(name, disk, { policy = 'Delete', inTree = false } = {}) {
      const source = inTree
        ? { azureDisk: { kind: 'Managed', diskName: disk.name, diskURI: disk.id } }
        : { csi: { driver, volumeHandle: disk.id } };
      const annotations = { 'pv.kubernetes.io/provisioned-by': inTree ? 'kubernetes.io/azure-disk' : driver };
      const spec = { capacity: size, accessModes, persistentVolumeReclaimPolicy: policy, ...source };
      const claim = { accessModes, resources: { requests: size }, volumeName: name, storageClassName: '' };
      await api.apply(
        { apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name, annotations }, spec },
        { apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name }, spec: claim },
      );
      await expect.poll(() => phaseOf(name), patiently).toBe('Bound');
    },

    addPod: (name, nodeName, source) =>
      api.apply(pod(name, 'true', { nodeName, volumes: [{ name: 'data', ...source }] })),

    /** A new disk, which a pod of the same name uses through the CSI driver. */
    async inUse(name, machine, options) {
      const disk = await group.addDisk(name);
      await stage.addVolume(name, disk, options);
      await stage.addPod(name, machine.node, { persistentVolumeClaim: { claimName: name } });
      await expect.poll(() => attachmentOf(name), patiently).toBeDefined();
      const attachment = `${attachments}/${(await attachmentOf(name)).metadata.name}`;
      await stage.attach(disk, machine);
      await api.merge(`${volumes}/${name}`, { metadata: { finalizers: ['kubernetes.io/pv-protection', attacher] } });
      await api.merge(attachment, { metadata: { finalizers: [attacher] } });
      await api.merge(`${attachment}/status`, { status: { attached: true } });
      return disk;
    },

    /** Its pod ends, Kubernetes asks for the detach, and the driver fails: with Hub's own answer, if this is one. */
    async failDetach(name, machine) {
      await api.remove(`${inDefault}/pods/${name}`);
      await expect.poll(async () => (await attachmentOf(name)).metadata.deletionTimestamp, patiently).toBeDefined();
      const flagged = (await disksOf(machine)).map((one) => (one.name === name ? { ...one, toBeDetached: true } : one));
      const message = cloud.settings.isHub ? await callAsDriver(...change(machine, flagged)) : 'deadline exceeded';
      const path = `${attachments}/${(await attachmentOf(name)).metadata.name}/status`;
      await api.merge(path, { status: { detachError: { message } } });
    },

    async release(name) {
      await api.remove(`${inDefault}/persistentvolumeclaims/${name}`);
      await expect.poll(() => phaseOf(name), patiently).toBe('Released');
    },

    /** As the in-tree plugin left a volume whose disk it could not detach, and so could not delete. */
    async failed(name, disk, options) {
      await stage.addVolume(name, disk, { inTree: true, ...options });
      await stage.release(name);
      const message = await callAsDriver('DELETE', disk.id);
      await api.merge(`${volumes}/${name}/status`, { status: { phase: 'Failed', message } });
    },
  };
  return stage;
}
