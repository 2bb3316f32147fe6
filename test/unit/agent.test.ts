import { existsSync, mkdirSync, readdirSync, rmSync, statSync } from 'node:fs';
import type { ServerResponse } from 'node:http';
import { join } from 'node:path';
import { afterAll, beforeEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { provisioner, volumesFolder } from '../../src/agent/contract.ts';
import { follow } from '../../src/agent/follow.ts';
import { peerOf } from '../../src/agent/peers.ts';
import { directRoutes } from '../../src/agent/routes.ts';
import { LocalVolumes } from '../../src/agent/volumes.ts';
import type { Json } from '../../src/base/json.ts';
import { nameOf } from '../../src/kube/objects.ts';
import { fakeApi } from './api-helpers.ts';

const folder = await vi.hoisted(async () => {
  const [{ mkdtempSync }, { tmpdir }] = await Promise.all([import('node:fs'), import('node:os')]);
  return mkdtempSync(`${tmpdir()}/slipway-agent-`);
});
vi.mock('../../src/agent/contract.ts', async (original) => ({
  ...(await original()),
  volumesFolder: `${folder}/volumes`,
}));
afterAll(() => rmSync(folder, { recursive: true }));

describe('directRoutes', () => {
  it('leads to the internal address of each other node, in the family of each of its pod ranges', () => {
    const node = (name: string, ranges: string, ...addresses: Json[]) => ({
      metadata: { name },
      spec: { podCIDRs: ranges.split(',') },
      status: { addresses },
    });
    const internal = (address: string) => ({ type: 'InternalIP', address });
    const nodes = [
      node(
        'a',
        '10.244.1.0/24,fd00:1:0::/64',
        { type: 'ExternalIP', address: '10.9.9.9' },
        internal('fd00::2'),
        internal('10.0.0.2'),
      ),
      node('no-range', '', internal('10.0.0.3')),
      node('other-family', 'fd00:2::/64', internal('10.0.0.6')),
      node('no-address', '10.244.4.0/24'),
      node('bad-range', '10.244.5.0/24\nmore', internal('10.0.0.5')),
      { metadata: { name: 'new' } },
    ];
    expect([...directRoutes(nodes.map(peerOf))]).toEqual([
      ['10.244.1.0/24', '10.0.0.2'],
      ['fd00:1::/64', 'fd00::2'],
    ]);
  });
});

describe('LocalVolumes', () => {
  beforeEach(() => {
    rmSync(`${folder}/volumes`, { recursive: true, force: true });
    mkdirSync(`${folder}/volumes`);
  });

  const claim = (uid: string, spec = {}, { node = 'here', by = provisioner } = {}) => ({
    metadata: {
      name: `claim-${uid}`,
      namespace: 'apps',
      uid,
      annotations: { 'volume.kubernetes.io/storage-provisioner': by, 'volume.kubernetes.io/selected-node': node },
    },
    spec: {
      storageClassName: 'kept',
      accessModes: ['ReadWriteOnce'],
      resources: { requests: { storage: '1Gi' } },
      ...spec,
    },
  });
  const volume = (name: string, { node = 'here', by = provisioner, phase = 'Released', policy = 'Delete' } = {}) => {
    mkdirSync(join(volumesFolder, name, 'data'), { recursive: true });
    return {
      metadata: { name, annotations: { 'pv.kubernetes.io/provisioned-by': by, 'slipway/node': node } },
      spec: { persistentVolumeReclaimPolicy: policy, local: { path: join(folder, 'elsewhere') } },
      status: { phase },
    };
  };
  async function open(writeStatus = 200) {
    const api = await fakeApi(({ line }) => {
      if (!line.startsWith('GET')) return [writeStatus, {}];
      return line.endsWith('/storageclasses/kept')
        ? [200, { reclaimPolicy: 'Retain' }]
        : [404, { message: 'no class' }];
    });
    return { ...api, volumes: new LocalVolumes(api.client, 'here') };
  }

  it('makes a folder and a volume for each unbound claim of this node and provisioner', async () => {
    const { volumes, sent } = await open();
    const others = [
      claim('2', {}, { node: 'there' }),
      claim('3', {}, { by: 'other' }),
      claim('4', { volumeName: 'v' }),
    ];
    await volumes.provision([claim('1'), ...others]);
    const path = join(volumesFolder, 'pvc-1');
    expect([readdirSync(volumesFolder), statSync(path).mode & 0o777]).toEqual([['pvc-1'], 0o777]);
    const spec = {
      local: { path },
      capacity: { storage: '1Gi' },
      persistentVolumeReclaimPolicy: 'Retain',
      claimRef: { namespace: 'apps', name: 'claim-1', uid: '1' },
      nodeAffinity: { required: { nodeSelectorTerms: [{ matchExpressions: [{ values: ['here'] }] }] } },
    };
    expect(sent('POST')).toMatchObject([{ line: 'POST /api/v1/persistentvolumes', body: { spec } }]);
  });

  it('keeps the data of a volume that exists already', async () => {
    volume('pvc-1');
    await (await open(409)).volumes.provision([claim('1')]);
    expect(readdirSync(join(volumesFolder, 'pvc-1'))).toEqual(['data']);
  });

  it('serves the other claims when one fails', async () => {
    const { volumes, sent } = await open();
    await expect(volumes.provision([claim('1', { storageClassName: 'gone' }), claim('2')])).rejects.toThrow('no class');
    expect(sent('POST')).toMatchObject([{ body: { metadata: { name: 'pvc-2' } } }]);
    expect(readdirSync(volumesFolder)).toEqual(['pvc-2']);
  });

  it.each([
    [{ volumeMode: 'Block' }, 'block device'],
    [{ dataSourceRef: { name: 'a' } }, 'data source'],
    [{ selector: { matchLabels: { a: 'b' } } }, 'selector'],
    [{ accessModes: ['ReadWriteOnce', 'ReadWriteMany'] }, 'ReadWriteMany'],
  ])('says once why it cannot serve %j', async (spec, reason) => {
    const { volumes, requests } = await open();
    await volumes.provision([claim('1', spec)]);
    await volumes.provision([claim('1', spec)]);
    const body = { type: 'Warning', involvedObject: { uid: '1' }, message: expect.stringContaining(reason) };
    expect(requests).toMatchObject([{ line: 'POST /api/v1/namespaces/apps/events', body }]);
    expect(readdirSync(volumesFolder)).toEqual([]);
  });

  it.each([200, 404])(
    'removes a released volume by its name and not its path, when the API says %i',
    async (status) => {
      const { volumes, requests } = await open(status);
      mkdirSync(join(folder, 'elsewhere'), { recursive: true });
      await volumes.reclaim([
        volume('released'),
        volume('bound', { phase: 'Bound' }),
        volume('foreign', { by: 'other' }),
        volume('remote', { node: 'there' }),
        volume('retained', { policy: 'Retain' }),
      ]);
      expect(readdirSync(volumesFolder).sort()).toEqual(['bound', 'foreign', 'remote', 'retained']);
      expect(existsSync(join(folder, 'elsewhere'))).toBe(true);
      expect(requests).toMatchObject([{ line: 'DELETE /api/v1/persistentvolumes/released' }]);
    },
  );
});

describe('follow', () => {
  const patiently = { timeout: 15_000, interval: 20 };
  const object = (uid: string, name = uid) => ({ metadata: { uid, name } });
  const event = (type: string, subject: Json) => `${JSON.stringify({ type, object: subject })}\n`;

  /** Follows a server whose nth list holds one object, `list<n>`, and resolves once the first watch is open. */
  async function following(onReconcile: (names: string) => unknown = () => {}) {
    const logged = vi.spyOn(console, 'error').mockImplementation(() => {});
    const [seen, watches]: [string[], ServerResponse[]] = [[], []];
    let lists = 0;
    const { client, requests } = await fakeApi(({ query }, response) => {
      if (!query.watch) return [200, { metadata: { resourceVersion: `${++lists}` }, items: [object(`list${lists}`)] }];
      response.flushHeaders();
      watches.push(response);
    });
    // follow never ends, so it is parked on a list that never comes.
    onTestFinished(() => void vi.spyOn(client, 'json').mockReturnValue(new Promise(() => {})));
    void follow(client, '/things', async (objects) => {
      const names = objects.map(nameOf).join();
      seen.push(names);
      await onReconcile(names);
    });
    await expect.poll(() => watches.length, patiently).toBe(1);
    const versions = () => requests.flatMap(({ query }) => query.resourceVersion ?? []);
    return { seen, watch: watches[0], versions, logged };
  }

  it('gives all the objects after each change, however the stream is cut', async () => {
    const { seen, watch } = await following();
    const text = event('ADDED', object('b')) + event('MODIFIED', object('b', 'b2')) + event('DELETED', object('list1'));
    for (const piece of text.match(/.{1,25}/gs) ?? []) watch.write(piece);
    await expect.poll(() => seen, patiently).toEqual(['list1', 'list1,b', 'list1,b2', 'b2']);
  });

  it.each<[string, (watch: ServerResponse) => unknown]>([
    ['ends', (watch) => watch.end()],
    ['is dropped', (watch) => watch.write('{"type":', () => watch.destroy())],
    ['has expired', (watch) => watch.write(event('ERROR', { message: 'too old resource version' }))],
  ])('lists afresh and watches on when the watch %s', async (_, disturb) => {
    const { seen, watch, versions } = await following();
    disturb(watch);
    await expect.poll(versions, patiently).toEqual(['1', '2']);
    expect(seen).toEqual(['list1', 'list2']);
  });

  it('logs a failure to reconcile, and tries again', async () => {
    const { seen, logged } = await following((names) => names === 'list1' && Promise.reject(new Error('disk full')));
    expect(seen).toEqual(['list1', 'list2']);
    expect(logged).toHaveBeenCalledWith('/things: disk full');
  });
});
