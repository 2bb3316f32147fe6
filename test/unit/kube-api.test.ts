import { describe, expect, it, vi } from 'vitest';
import { makeAuthority } from '../../src/assets/x509.ts';
import { quietTask } from '../../src/base/events.ts';
import type { Json } from '../../src/base/json.ts';
import { Applier } from '../../src/kube/apply.ts';
import { unlessStatus } from '../../src/kube/client.ts';
import { fakeApi, type Handler } from './api-helpers.ts';

describe('KubeClient', () => {
  it('sends JSON with its certificate and a fresh token each time', async () => {
    let count = 0;
    const { client, requests } = await fakeApi(({ body }) => [201, { got: body ?? null }], {
      token: async () => `t${++count}`,
    });
    expect(await client.json('POST', '/a', { body: { name: 'é' } })).toEqual({ got: { name: 'é' } });
    await client.text('GET', '/a');
    expect(requests).toMatchObject([
      { user: 'admin', headers: { authorization: 'Bearer t1', 'content-type': 'application/json' } },
      { user: 'admin', headers: { authorization: 'Bearer t2' } },
    ]);
  });

  it("sends a DELETE's body", async () => {
    const { client } = await fakeApi(({ body }) => [200, { got: body ?? null }]);
    expect(await client.json('DELETE', '/a', { body: { uid: 'é' } })).toEqual({ got: { uid: 'é' } });
  });

  it('sends nothing to a server of another authority', async () => {
    const { client, requests } = await fakeApi(() => [200, {}], { caPem: (await makeAuthority('test')).certPem });
    await expect(client.text('GET', '/a')).rejects.toMatchObject({ code: 'api-unreachable' });
    expect(requests).toEqual([]);
  });

  it.each([
    [403, { message: 'why' }, false],
    [429, { message: 'why' }, true],
    [503, 'why\n', true],
  ])("reports status %i in the server's words", async (status, body, transient) => {
    const { client } = await fakeApi(() => [status, body]);
    const refusal = { code: 'api-refused', status, transient, message: 'GET /a: why' };
    await expect(client.text('GET', '/a?b=c')).rejects.toMatchObject(refusal);
  });

  it.each<[string, Handler, number]>([
    ['silence', () => undefined, 50],
    ['a stalled body', (_, response) => void response.write('{'), 200],
    ['a cut body', (_, response) => void response.write('{', () => response.destroy()), 15_000],
  ])('takes %s for a passing failure', async (_, handle, timeoutMs) => {
    const { client } = await fakeApi(handle);
    await expect(client.json('GET', '/a', { timeoutMs })).rejects.toMatchObject({ status: 0, transient: true });
  });

  it("fails with an abort's own reason", async () => {
    const stop = new AbortController();
    const reason = new Error('stopped');
    const { client } = await fakeApi(() => void stop.abort(reason));
    await expect(client.text('GET', '/a', { signal: stop.signal })).rejects.toBe(reason);
  });

  it('overlooks only the statuses named', async () => {
    const { client } = await fakeApi(() => [404, {}]);
    expect(await unlessStatus([404], client.text('GET', '/a'))).toBeUndefined();
    await expect(unlessStatus([409], client.text('GET', '/a'))).rejects.toMatchObject({ status: 404 });
  });
});

describe('Applier', () => {
  const resources = [
    { kind: 'Namespace', name: 'namespaces/status', namespaced: false },
    { kind: 'Namespace', name: 'namespaces', namespaced: false },
    { kind: 'ConfigMap', name: 'configmaps', namespaced: true },
    { kind: 'Service', name: 'services', namespaced: true },
  ];
  const object = (kind: string, name: string, namespace = '') => ({
    apiVersion: 'v1',
    kind,
    metadata: { name, namespace },
  });
  /** Refuses the first patches as told, and takes the rest. */
  const refusing = (...refusals: [number, Json][]) =>
    fakeApi(({ body }) => (body ? (refusals.shift() ?? [200, body]) : [200, { resources }]));

  it('applies namespaces first and the rest in order, each at its own path', async () => {
    const { client, requests } = await refusing();
    const objects = [object('ConfigMap', 'z', 'n'), object('ConfigMap', 'a?b'), object('Namespace', 'n')];
    expect(await new Applier(client).applyAll(objects, quietTask())).toEqual([objects[2], objects[0], objects[1]]);
    expect(requests.map(({ line }) => line)).toEqual([
      'GET /api/v1',
      'PATCH /api/v1/namespaces/n',
      'PATCH /api/v1/namespaces/n/configmaps/z',
      'PATCH /api/v1/namespaces/default/configmaps/a%3Fb',
    ]);
    expect(requests[1]).toMatchObject({
      query: { fieldManager: 'slipway', force: 'true', fieldValidation: 'Strict' },
      headers: { 'content-type': 'application/apply-patch+yaml' },
    });
  });

  it('asks again until the API knows a new kind', async () => {
    const lists: [number, Json][] = [
      [404, {}],
      [503, {}],
      [200, { resources: [] }],
      [200, { resources: [{ kind: 'Widget', name: 'widgets' }] }],
    ];
    const { client, sent } = await fakeApi(({ body }) => (body ? [200, body] : lists.shift()));
    const progress = vi.fn();
    await new Applier(client).applyAll([{ ...object('Widget', 'w'), apiVersion: 'a.test/v1' }], {
      ...quietTask(),
      progress,
    });
    expect(sent('PATCH')).toMatchObject([{ line: 'PATCH /apis/a.test/v1/widgets/w' }]);
    expect(progress).toHaveBeenCalledWith('waiting for the API to know a.test/v1 Widget w');
  });

  it.each([
    [500, 'etcd is busy'],
    [404, 'namespaces "n" not found'],
    [403, 'serviceaccount "default" not found'],
  ])('waits out %i %s', async (status, message) => {
    const { client, sent } = await refusing([status, { message }]);
    await new Applier(client).applyAll([object('ConfigMap', 'a')], quietTask());
    expect(sent('PATCH')).toHaveLength(2);
  });

  it("waits for the API to know its range of Services, but not for a user's address outside it", async () => {
    const refusal: [number, Json] = [422, { message: 'the provided network does not match the current range' }];
    const apply = async (name: string) =>
      new Applier((await refusing(refusal)).client).applyAll([object('Service', name)], quietTask());
    expect(await apply('kube-dns')).toHaveLength(1);
    await expect(apply('web')).rejects.toMatchObject({ code: 'manifest-refused' });
  });

  it.each([
    [422, 'data is invalid'],
    [403, 'exceeded quota'],
    [500, 'failed to create typed patch object: .dta: field not declared in schema'],
  ])('stops at %i %s', async (status, message) => {
    const { client, sent } = await refusing([status, { message }]);
    const applying = new Applier(client).applyAll([object('ConfigMap', 'a'), object('ConfigMap', 'b')], quietTask());
    await expect(applying).rejects.toMatchObject({
      code: 'manifest-refused',
      message: `The API refused ConfigMap a: ${message}`,
    });
    expect(sent('PATCH')).toHaveLength(1);
  });
});
