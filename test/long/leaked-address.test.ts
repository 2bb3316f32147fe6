import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { startBareApi } from '../support/bare-api.ts';
import { fetched } from '../support/cache.ts';
import { service } from '../support/user.ts';

vi.mock('../../src/base/resources.ts', () => import('../support/built-resources.ts'));

// One keeps a bitmap of the addresses, one IPAddress objects, and one both.
const [bitmap, both, objects] = await fetched('1.29', '1.33', '1.34');

/** What the API server has stored when it dies between its two writes. */
const taken = (address, name) => ({
  apiVersion: 'networking.k8s.io/v1',
  kind: 'IPAddress',
  metadata: { name: address },
  spec: { parentRef: { group: '', resource: 'services', namespace: 'default', name } },
});

describe.each([bitmap, both, objects])('Kubernetes %s', (version) => {
  let api;
  beforeAll(async () => {
    api = await startBareApi(version);
  });
  afterAll(() => api.stop());

  test("a Service's address is not lost, wherever its create is cut short", async () => {
    for (let index = 0; index < 200; index++) {
      const clusterIP = `10.96.0.${index + 30}`;
      const wanted = service(`cut-${index}`, { clusterIP });
      await api.applyUntil(AbortSignal.timeout(index % 25), wanted).catch(() => {});
      // No new command comes sooner. In 1.33, one that overtakes the server's own cleaning up can still lose the address.
      await sleep(100);
      expect(await api.apply(wanted)).toMatchObject([{ spec: { clusterIP } }]);
    }
  });

  test('such a Service can still lose a field to a later apply', async () => {
    const withPort = (port) => service('edited', { type: 'NodePort', ports: [{ port, nodePort: 30080 }] });
    await api.apply(withPort(80));
    const [{ spec }] = await api.apply(withPort(8080));
    expect(spec.ports).toMatchObject([{ port: 8080, nodePort: 30080 }]);
  });

  test.runIf(version === objects)("one that the server's own death left taken is freed, for that Service", async () => {
    await api.apply(taken('10.96.0.20', 'web'));
    await expect(api.apply(service('other', { clusterIP: '10.96.0.20' }))).rejects.toThrow('already allocated');
    expect(await api.apply(service('web', { clusterIP: '10.96.0.20' }))).toMatchObject([
      { spec: { clusterIP: '10.96.0.20' } },
    ]);
  });
});
