import { afterAll, expect, test, vi } from 'vitest';
import { startBareApi } from '../support/bare-api.ts';
import { fetched } from '../support/cache.ts';
import { service } from '../support/user.ts';

vi.mock('../../src/base/resources.ts', () => import('../support/built-resources.ts'));

const [version] = await fetched('1.34');
const { apply, stop } = await startBareApi(version);
afterAll(stop);

/** What the API server has stored when a client dies between its two writes. */
const taken = (address, name) => ({
  apiVersion: 'networking.k8s.io/v1',
  kind: 'IPAddress',
  metadata: { name: address },
  spec: { parentRef: { group: '', resource: 'services', namespace: 'default', name } },
});

test("a Service gets the address that its own killed create left taken, and not another's", async () => {
  await apply(taken('10.96.0.20', 'web'));
  await expect(apply(service('other', { clusterIP: '10.96.0.20' }))).rejects.toThrow('already allocated');
  expect(await apply(service('web', { clusterIP: '10.96.0.20' }))).toMatchObject([
    { spec: { clusterIP: '10.96.0.20' } },
  ]);
});
