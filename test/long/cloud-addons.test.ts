// The add-ons of AWS, Google Cloud and vSphere exist only as published images, so they are given to real API servers and not run.
import { setMaxListeners } from 'node:events';
import { basename } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Assets } from '../../src/assets/graph.ts';
import { quietTask } from '../../src/base/events.ts';
import { applyCloudAddons } from '../../src/operations/change/addons.ts';
import { awsSecretFiles } from '../../src/spec/aws-integration.ts';
import { cloudSecretFolder, cloudSecretName } from '../../src/spec/cloud-integration.ts';
import { gcpSecretFiles } from '../../src/spec/gcp-integration.ts';
import { testedMinors } from '../../src/spec/versions.ts';
import { vsphereSecretFiles } from '../../src/spec/vsphere-integration.ts';
import { startBareApi } from '../support/bare-api.ts';
import { fetched } from '../support/cache.ts';
import { inputsFor } from '../unit/asset-helpers.ts';

vi.mock('../../src/base/resources.ts', () => import('../support/built-resources.ts'));

const clouds = {
  aws: { settings: { region: 'eu-west-1' }, files: (spec) => awsSecretFiles(spec, 'demo-1'), lease: 'ebs-csi-aws-com' },
  vsphere: {
    settings: {
      server: 'vcenter.test',
      template: 'debian',
      failureDomains: [{ datacenter: 'dc', computeCluster: 'c', datastore: 'd', networks: ['n'] }],
    },
    networking: { apiServer: { virtualAddress: '192.0.2.100' } },
    files: (spec) =>
      vsphereSecretFiles(spec, 'demo-1', [{ server: 'vcenter.test', login: { user: 'u', password: 'p' } }]),
    lease: 'vsphere-syncer',
  },
  gcp: {
    settings: { project: 'my-project', region: 'us-east1' },
    files: (spec) =>
      gcpSecretFiles(spec, { network: 'n', subnet: 's', nodeTag: 't', ownerLabels: { owner: 'demo-1' } }),
    lease: 'pd-csi-storage-gke-io',
  },
};

test.each(testedMinors)(
  'the API of %s takes them, makes their pods, and gives them only their rights',
  async (minor) => {
    const api = await startBareApi(...(await fetched(minor)));
    onTestFinished(api.stop);
    const task = quietTask(AbortSignal.timeout(120_000));
    setMaxListeners(0, task.signal);
    const may = async (account, verb, resource, name) => {
      const group = resource === 'leases' ? 'coordination.k8s.io' : '';
      const resourceAttributes = { verb, group, resource, name, namespace: 'kube-system' };
      const body = { spec: { user: `system:serviceaccount:kube-system:${account}`, resourceAttributes } };
      const review = await api.client.json('POST', '/apis/authorization.k8s.io/v1/subjectaccessreviews', { body });
      return review.status.allowed;
    };
    for (const [cloud, { settings, networking, files, lease }] of Object.entries(clouds)) {
      const inputs = await inputsFor({ provider: { [cloud]: settings }, controlPlane: { count: 3 }, networking });
      inputs.versions.kubernetes = api.version;
      const cloudSecret = { name: cloudSecretName, files: async () => files(inputs.spec) };
      const apply = () => {
        const assets = new Assets(undefined, inputs);
        return assets.settling(() =>
          applyCloudAddons({ client: api.client, cluster: { provider: { cloudSecret } } }, assets, task),
        );
      };
      const generations = (workloads) => workloads.map(({ metadata }) => [metadata.name, metadata.generation]).sort();
      const workloads = await apply();
      expect(workloads).toHaveLength(3);
      expect(generations(await apply())).toEqual(generations(workloads));

      const driver = workloads.find(({ metadata }) => metadata.name.endsWith('-csi-controller')).metadata.name;
      await expect.poll(() => may(driver, 'update', 'leases', lease)).toBe(true);
      await expect
        .poll(() => may('cloud-controller-manager', 'watch', 'configmaps', 'ingress-uid'))
        .toBe(cloud === 'gcp');
      const { data } = await api.get(`/api/v1/namespaces/kube-system/secrets/${cloudSecretName}`);
      for (const { metadata, spec } of workloads) {
        const body = { metadata: { name: metadata.name }, spec: spec.template.spec };
        await api.client.json('POST', '/api/v1/namespaces/kube-system/pods?dryRun=All&fieldValidation=Strict', {
          body,
        });
        for (const { args, env } of spec.template.spec.containers) {
          for (const { value } of env.filter((one) => one.value?.startsWith(`${cloudSecretFolder}/`))) {
            expect(Object.keys(data)).toContain(basename(value));
          }
          for (const [, name] of args.join(' ').matchAll(/\$\((\w+)\)/g)) {
            expect(data).toHaveProperty(env.find((one) => one.name === name).valueFrom.secretKeyRef.key);
          }
        }
        expect(await may(metadata.name, 'get', 'secrets', cloudSecretName)).toBe(false);
        expect(await may(metadata.name, 'update', 'leases', 'kube-controller-manager')).toBe(false);
        expect(await may(metadata.name, 'create', 'pods')).toBe(false);
      }
    }
  },
);
