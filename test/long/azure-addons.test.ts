// Azure's add-ons exist only as published images, so they are given to real API servers and not run.
import { setMaxListeners } from 'node:events';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Assets } from '../../src/assets/graph.ts';
import { quietTask } from '../../src/base/events.ts';
import { applyCloudAddons, waitForRollouts } from '../../src/operations/change/addons.ts';
import { testedMinors } from '../../src/spec/versions.ts';
import { onSimulated } from '../support/azure/connected.ts';
import { startBareApi } from '../support/bare-api.ts';
import { fetched } from '../support/cache.ts';

vi.mock('../../src/base/resources.ts', () => import('../support/built-resources.ts'));

async function start(minor) {
  const api = await startBareApi(...(await fetched(minor)));
  onTestFinished(api.stop);
  const events = [];
  const task = { ...quietTask(AbortSignal.timeout(120_000)), emit: (event) => events.push(event) };
  setMaxListeners(0, task.signal);
  const changeOf = ({ spec, secretWith }) => ({
    client: api.client,
    cluster: { record: { spec }, provider: { cloudSecret: secretWith() } },
  });
  const apply = (site) => {
    const assets = new Assets(undefined, site.inputsAt(api.version));
    return assets.settling(() => applyCloudAddons(changeOf(site), assets, task));
  };
  return { api, events, task, changeOf, apply };
}

const generations = (workloads) =>
  Object.fromEntries(workloads.map(({ metadata }) => [metadata.name, metadata.generation]));

test.each(testedMinors)('the API of %s takes them for both clouds, and makes their pods', async (minor) => {
  const { api, apply } = await start(minor);
  for (const [kind, name] of [
    ['hub', 'AzureStackCloud'],
    ['public', 'AzurePublicCloud'],
  ]) {
    const site = await onSimulated({ kind }, { cloud: { name } }, { controlPlane: { count: 3 } });
    const workloads = await apply(site);
    expect(workloads).toHaveLength(kind === 'hub' ? 3 : 4);
    expect(generations(await apply(site))).toEqual(generations(workloads));
    for (const { metadata, spec } of workloads) {
      const body = { metadata: { name: metadata.name }, spec: spec.template.spec };
      await api.client.json('POST', '/api/v1/namespaces/kube-system/pods?dryRun=All&fieldValidation=Strict', { body });
    }
  }
});

test('no account may read a Secret or take another Lease, and a new secret brings new pods', async () => {
  const { api, apply, events, task, changeOf } = await start('1.34');
  const site = await onSimulated({ kind: 'public' }, {}, { proxy: { https: 'http://proxy.test:3128' } });
  const before = await apply(site);
  const may = async (account, verb, resource, name) => {
    const group = resource === 'leases' ? 'coordination.k8s.io' : '';
    const resourceAttributes = { verb, group, resource, name, namespace: 'kube-system' };
    const body = { spec: { user: `system:serviceaccount:kube-system:${account}`, resourceAttributes } };
    return (await api.client.json('POST', '/apis/authorization.k8s.io/v1/subjectaccessreviews', { body })).status
      .allowed;
  };
  await expect.poll(() => may('cloud-controller-manager', 'update', 'leases', 'cloud-controller-manager')).toBe(true);
  await expect.poll(() => may('csi-azuredisk-controller', 'update', 'leases', 'disk-csi-azure-com')).toBe(true);
  for (const account of Object.keys(generations(before))) {
    expect(await may(account, 'get', 'secrets', 'azure-cloud-provider')).toBe(false);
    expect(await may(account, 'update', 'leases', 'kube-controller-manager')).toBe(false);
    expect(await may(account, 'create', 'pods')).toBe(false);
  }
  const { data } = await api.get('/api/v1/namespaces/kube-system/secrets/azure-cloud-provider');
  expect(atob(data.NO_PROXY)).toContain('169.254.169.254');

  site.spec.provider.azure.identity.clientSecret = 'a-new-Secret-7';
  const after = await apply(site);
  expect(generations(after)).toEqual({
    ...generations(before),
    'cloud-controller-manager': 2,
    'csi-azuredisk-controller': 2,
  });

  await waitForRollouts(changeOf(site), after, task);
  expect(events.map(({ code }) => code)).toEqual(Array(4).fill('cloud-addon-down'));
  const wasRunning = { ...after[0], status: { availableReplicas: 1 } };
  const briefly = { ...task, signal: AbortSignal.timeout(500) };
  await expect(waitForRollouts(changeOf(site), [wasRunning], briefly)).rejects.toThrow(/timeout/);
});
