// A stuck volume in a cluster that slipway made on a simulated Hub. azure-disks.test.ts has the many cases.
import { expect, it } from 'vitest';
import { cloudForTests } from '../support/azure/for-tests.ts';
import { fetched } from '../support/cache.ts';

await fetched('1.34');
const cloud = await cloudForTests({ kind: 'hub' });
const user = cloud.newUser(cloud.signInEnv);

it('is found and mended, though the add-ons cannot be pulled', { timeout: 900_000 }, async () => {
  const azure = { cloud: { name: 'AzureStackCloud', portalUrl: cloud.portalUrl }, location: cloud.location };
  const cluster = await user.create({ name: 'stuck', provider: { azure }, pools: [] });
  const [vm] = cloud.resources('virtualMachines');
  const properties = { diskSizeGB: 8, creationData: { createOption: 'Empty' } };
  const disk = await cloud.arm('PUT', vm.id.replace(/virtualMachines\/.*/, 'disks/data'), {
    location: cloud.location,
    properties,
  });
  const dataDisks = [{ lun: 3, createOption: 'Attach', managedDisk: { id: disk.id } }];
  await cloud.arm('PATCH', vm.id, { properties: { storageProfile: { dataDisks } } });
  await cluster.apply({
    apiVersion: 'v1',
    kind: 'PersistentVolume',
    metadata: { name: 'data', annotations: { 'pv.kubernetes.io/provisioned-by': 'disk.csi.azure.com' } },
    spec: {
      ...{ capacity: { storage: '8Gi' }, accessModes: ['ReadWriteOnce'], persistentVolumeReclaimPolicy: 'Delete' },
      claimRef: { namespace: 'default', name: 'gone', uid: 'gone' },
      csi: { driver: 'disk.csi.azure.com', volumeHandle: disk.id },
    },
  });
  await cluster.kubectl(['wait', 'pv/data', '--for=jsonpath={.status.phase}=Released']);
  await cluster.kubectl([
    'patch',
    'pv/data',
    '--subresource=status',
    '--type=merge',
    '-p',
    '{"status":{"phase":"Failed"}}',
  ]);

  const doctor = async (...flags) =>
    JSON.parse((await user.attempt(['doctor', '--name', 'stuck', ...flags, '-o', 'json'])).stdout);
  expect((await doctor()).findings).toContainEqual(
    expect.objectContaining({ code: 'volume-stuck', machines: [vm.name] }),
  );
  const { repairs, findings } = await doctor('--fix', '--yes');
  expect(repairs).toMatchObject([{ code: 'volume-stuck', error: null }]);
  expect(findings.filter(({ cause }) => !/mcr\.microsoft\.com|cloud-controller|csi-azuredisk/.test(cause))).toEqual([]);
  expect((await cluster.get('pv')).items).toEqual([]);
  expect(cloud.resources('disks').map(({ name }) => name)).not.toContain('data');
});
