import { expect, test } from 'vitest';
import { cloudForTests } from '../support/aws/for-tests.ts';
import { installFolder } from '../support/install-config.ts';
import { addPublicZone, inventoryOf, refusalsOf } from './aws-helpers.ts';

const cloud = await cloudForTests();
const user = cloud.newUser(cloud.signInEnv);
const aws = { region: cloud.region, defaultMachinePlatform: { zones: [cloud.zones[0]] } };
const inFolder = ['--dir', installFolder(user, { aws }, 'example.test')];
const slipway = (...args) => user.run([...args, ...inFolder]);
const options = { timeout: 480_000 };
let cluster;
let before;

const worker = async () => {
  const { spec, status } = await cluster.get('node', 'demo-worker');
  const isReady = status.conditions.some(({ type, status }) => type === 'Ready' && status === 'True');
  return { providerId: spec.providerID, isReady };
};
const runningWorker = () =>
  cloud.resources('instance').find(({ tags, state }) => tags.Name === 'demo-worker' && state === 'running');

test('an install-config gives a cluster, with only the generated policy in force', options, async () => {
  await addPublicZone(cloud, 'example.test');
  before = inventoryOf(cloud).sort();
  await cloud.enforce(JSON.parse(await slipway('create', 'permissions-policy')));
  cluster = user.cluster(await user.json(['create', 'cluster', ...inFolder]));
  expect(cluster.server).toBe('https://api.demo.example.test:6443');
  await slipway('check');
});

test('a replaced node is a new instance, and a restore from before that still knows it', options, async () => {
  await cluster.kubectl(['create', 'configmap', 'saved']);
  await slipway('snapshot', 'save', 'before');
  await cluster.kubectl(['delete', 'configmap', 'saved']);

  const old = await worker();
  await slipway('replace', 'node', 'worker', '--yes');
  const replaced = { providerId: `aws:///${cloud.zones[0]}/${runningWorker().id}`, isReady: true };
  expect(replaced.providerId).not.toBe(old.providerId);
  expect(await worker()).toMatchObject(replaced);

  await slipway('snapshot', 'restore', 'before', '--yes');
  await cluster.get('configmap', 'saved');
  expect(await worker()).toMatchObject(replaced);
  await slipway('check');
});

test("a delete keeps the disk of a volume that says Retain, and takes another's", options, async () => {
  const Tags = [{ Key: `kubernetes.io/cluster/${cluster.id}`, Value: 'owned' }];
  const disks = {};
  for (const policy of ['Retain', 'Delete']) {
    const disk = { AvailabilityZone: cloud.zones[0], Size: 1, TagSpecifications: [{ ResourceType: 'volume', Tags }] };
    disks[policy] = (await cloud.other.ec2.createVolume(disk)).VolumeId;
    await cluster.apply({
      apiVersion: 'v1',
      kind: 'PersistentVolume',
      metadata: { name: policy.toLowerCase() },
      spec: {
        capacity: { storage: '1Gi' },
        accessModes: ['ReadWriteOnce'],
        persistentVolumeReclaimPolicy: policy,
        csi: { driver: 'ebs.csi.aws.com', volumeHandle: disks[policy] },
      },
    });
  }
  await slipway('destroy', 'cluster', '--yes');
  expect(cloud.resources('volume').map(({ id }) => id)).toEqual([disks.Retain]);
  await cloud.other.ec2.deleteVolume({ VolumeId: disks.Retain });
  expect(inventoryOf(cloud).sort()).toEqual(before);
  expect(refusalsOf(cloud)).toEqual([]);
});
