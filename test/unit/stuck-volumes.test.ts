import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { quietTask } from '../../src/base/events.ts';
import { remedyFor } from '../../src/diagnose/volumes/remedy.ts';
import { surveyVolumes } from '../../src/diagnose/volumes/survey.ts';
import { symptomOf } from '../../src/diagnose/volumes/symptom.ts';
import { diskNames } from '../../src/providers/azure/integration/disk-names.ts';

const compute = '/subscriptions/s/resourceGroups/G/providers/Microsoft.Compute';
const [disk, vm] = [`${compute}/disks/Data`, `${compute}/virtualMachines/VM-0`];
const now = Date.parse('2030-01-01T12:00:00Z');
const ago = (seconds) => new Date(now - seconds * 1000).toISOString();

function volume({ phase = 'Released', policy = 'Delete', name = 'pv', status, ...metadata } = {}) {
  const claimRef = { namespace: 'app', name: 'db-data', uid: 'old-claim' };
  const csi = { driver: 'disk.csi.azure.com', volumeHandle: disk };
  return {
    metadata: { name, uid: name, annotations: { 'pv.kubernetes.io/provisioned-by': csi.driver }, ...metadata },
    spec: { csi, claimRef, persistentVolumeReclaimPolicy: policy },
    status: { phase, ...status },
  };
}
const attachment = (deletionTimestamp, detachError) => ({
  metadata: { name: 'va', deletionTimestamp },
  spec: { nodeName: 'node', source: { persistentVolumeName: 'pv' } },
  status: { detachError },
});
const claim = (volumeName, uid = 'new-claim') => ({
  metadata: { namespace: 'app', name: 'db-data', uid },
  spec: { volumeName },
});
const pod = (source, phase = 'Running', namespace = 'app') => ({
  metadata: { namespace, name: 'db' },
  spec: { volumes: [{ name: 'data', ...source }] },
  status: { phase },
});
const byClaim = { persistentVolumeClaim: { claimName: 'db-data' } };
const node = (volumesInUse) => ({
  metadata: { name: 'node' },
  spec: { providerID: `azure://${vm}` },
  status: { volumesInUse },
});
const holders = [{ id: vm.toLowerCase(), name: 'VM-0' }];

function judge(subject, around = {}, found = { name: 'Data', holders }) {
  const cluster = { attachments: [], failures: [], claims: [], pods: [], nodes: [node()], ...around };
  cluster.volumes = [subject, ...(around.volumes ?? [])];
  return remedyFor({
    volume: subject,
    diskId: disk.toLowerCase(),
    disk: found ?? undefined,
    cluster,
    names: diskNames,
  });
}

describe('a volume', () => {
  const failure = (seconds) => ({ involvedObject: { uid: 'pv' }, firstTimestamp: ago(seconds), message: 'attached' });
  test.each([
    ['that is bound', volume({ phase: 'Bound' }), {}, undefined],
    ['that is retained', volume({ policy: 'Retain', status: { lastPhaseTransitionTime: ago(9999) } }), {}, undefined],
    [
      'that was just released',
      volume({ status: { lastPhaseTransitionTime: ago(60) } }),
      { failures: [failure(50)] },
      undefined,
    ],
    [
      'that was just deleted',
      volume({ deletionTimestamp: ago(60) }),
      { attachments: [attachment(ago(60))] },
      undefined,
    ],
    [
      'that was made by hand',
      volume({ annotations: {}, status: { lastPhaseTransitionTime: ago(9999) } }),
      {},
      undefined,
    ],
    ['that failed', volume({ phase: 'Failed' }), {}, 'is Failed'],
    ['released long ago', volume({ status: { lastPhaseTransitionTime: ago(121) } }), {}, 'is stuck deleting'],
    ['of a Kubernetes that does not say when', volume(), { failures: [failure(121)] }, 'is stuck deleting'],
    ['deleted long ago', volume({ policy: 'Retain', deletionTimestamp: ago(121) }), {}, 'is stuck deleting'],
    ['whose detach failed', volume(), { attachments: [attachment(ago(1), { message: 'no' })] }, 'is stuck deleting'],
    ['whose detach never ends', volume({ phase: 'Bound' }), { attachments: [attachment(ago(121))] }, 'does not detach'],
  ])('%s', (_, subject, around, state) => {
    expect(symptomOf(subject, { attachments: [], failures: [], ...around }, now)?.state).toBe(state);
  });
});

describe('the remedy', () => {
  const whole = { detachFrom: holders, deletesDisk: true, removesVolume: true };
  const detachOnly = { detachFrom: holders, deletesDisk: false, attachments: ['va'], removesVolume: false };
  const ending = { attachments: [attachment(ago(200))] };
  const left = (words) => ({ reason: expect.stringContaining(words) });
  test.each([
    ['deletes', volume(), {}, whole],
    ['retains', volume({ phase: 'Failed', policy: 'Retain' }), {}, { ...whole, deletesDisk: false }],
    [
      'keeps a disk that the driver did not make',
      volume({ phase: 'Failed', annotations: {} }),
      {},
      { ...whole, deletesDisk: false },
    ],
    ['never recycles', volume({ phase: 'Failed', policy: 'Recycle' }), {}, { ...whole, deletesDisk: false }],
    [
      'keeps a disk that was never claimed',
      volume({ phase: 'Available', deletionTimestamp: ago(200) }),
      {},
      { deletesDisk: false },
    ],
    ['keeps a retained volume that nobody deleted', volume({ policy: 'Retain' }), ending, detachOnly],
    [
      'keeps a claimed volume',
      volume({ phase: 'Bound', deletionTimestamp: ago(200) }),
      { ...ending, claims: [claim('pv')] },
      detachOnly,
    ],
    [
      'leaves one that a new claim asks for',
      volume({ phase: 'Failed' }),
      { claims: [claim('pv')] },
      left('app/db-data'),
    ],
    ["respects another's finalizer", volume({ finalizers: ['backup.example/hold'] }), {}, left('backup.example/hold')],
    ['sees a pod whose claim was forced away', volume(), { pods: [pod(byClaim, 'Pending')] }, left('app/db')],
    ['sees an ephemeral claim', volume(), { pods: [pod({ ephemeral: { volumeClaimTemplate: {} } })] }, left('app/db')],
    [
      'sees a mount with no pod',
      volume(),
      { nodes: [node([`kubernetes.io/csi/disk.csi.azure.com^${disk}`])] },
      left('mounted'),
    ],
    ['sees an in-tree mount', volume(), { nodes: [node([`kubernetes.io/azure-disk/${disk}`])] }, left('mounted')],
    ['ignores a finished pod', volume(), { pods: [pod(byClaim, 'Succeeded')] }, whole],
    ['ignores a namesake elsewhere', volume(), { pods: [pod(byClaim, 'Running', 'other')] }, whole],
    ["ignores a StatefulSet's next claim", volume(), { pods: [pod(byClaim)], claims: [claim('next')] }, whole],
  ])('%s', (_, subject, around, expected) => {
    expect(judge(subject, around)).toMatchObject(expected);
  });

  test('removes a volume whose disk is gone', () => {
    expect(judge(volume(), ending, null)).toEqual({
      detachFrom: [],
      deletesDisk: false,
      attachments: ['va'],
      removesVolume: true,
    });
  });

  test('whatever the state, no wanted disk is touched and only a Delete policy deletes', () => {
    const some = (...values) => fc.constantFrom(...values);
    const states = fc.record({
      phase: some('Available', 'Bound', 'Released', 'Failed'),
      policy: some('Delete', 'Retain', 'Recycle'),
      deletionTimestamp: some(undefined, ago(500)),
    });
    const wanted = some(
      undefined,
      { pods: [pod(byClaim)] },
      { pods: [pod({ azureDisk: { diskURI: disk.toUpperCase() } })] },
      { volumes: [volume({ name: 'twin' })] },
      { nodes: [] },
    );
    const check = (state, want, isClaimed, attachments, reservedAs) => {
      const around = { claims: isClaimed ? [claim('pv', 'old-claim')] : [], attachments, ...want };
      const remedy = judge(volume(state), around, { name: 'Data', holders, reservedAs });
      if (want || reservedAs) expect(remedy).toHaveProperty('reason');
      if (remedy.deletesDisk) expect([state.policy, remedy.removesVolume]).toEqual(['Delete', true]);
      if (remedy.removesVolume) expect(isClaimed).toBe(false);
    };
    const attachments = some([], [attachment()], ending.attachments);
    fc.assert(fc.property(states, wanted, fc.boolean(), attachments, some(undefined, undefined, 'an OS disk'), check), {
      seed: 6,
      numRuns: 500,
    });
  });
});

test('a volume on a later page is named though the cloud is silent', async () => {
  const pages = { '': { items: [], metadata: { continue: 'more' } }, more: { items: [volume({ phase: 'Failed' })] } };
  const json = async (_, path) => (path.includes('/persistentvolumes?') ? pages[path.split('continue=')[1]] : {});
  const silent = { ...diskNames, describe: () => new Promise(() => {}) };
  expect(await surveyVolumes({ json }, silent, 10, quietTask())).toMatchObject([
    { name: 'pv', state: 'is Failed', outcome: { reason: expect.stringContaining('no answer within') } },
  ]);
});

test.each([
  [`azure://${vm}`, vm],
  [`azure:///${vm}`, vm],
  [
    `azure://${compute}/virtualMachineScaleSets/a_b/virtualMachines/12`,
    `${compute}/virtualMachineScaleSets/a_b/virtualMachines/12`,
  ],
  [
    `${compute}/virtualMachineScaleSets/a_b/virtualMachines/a_b_12`,
    `${compute}/virtualMachineScaleSets/a_b/virtualMachines/12`,
  ],
  ['', undefined],
  [`azure://${disk}`, undefined],
])('the machine of %s', (named, id) => {
  expect(diskNames.machineOf(named)).toBe(id?.toLowerCase());
});
