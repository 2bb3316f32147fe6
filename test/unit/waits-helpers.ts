import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { ClusterFolder } from '../../src/operations/folder.ts';
import { StoredCluster } from '../../src/operations/stored-cluster.ts';
import { Watcher } from '../../src/operations/waits/watcher.ts';
import { loadSpec } from '../../src/spec/load.ts';
import { admin, authority, fakeApi } from './api-helpers.ts';

const ready = (status) => [{ type: 'Ready', status, message: status === 'True' ? '' : 'the kubelet is away' }];

export function node(name, address, status = 'True') {
  const labels = name.startsWith('cp') ? { 'node-role.kubernetes.io/control-plane': '' } : { 'slipway/pool': 'worker' };
  return {
    metadata: { name, labels },
    status: { addresses: [{ type: 'InternalIP', address }], conditions: ready(status) },
  };
}

export function pod(name, { status = 'True', restartCount = 0, waiting, ...metadata } = {}) {
  const containerStatuses = [{ restartCount, state: { waiting: { reason: waiting } } }];
  return {
    metadata: { name, uid: name, ...metadata },
    status: { phase: 'Running', conditions: ready(status), containerStatuses },
  };
}

/** What the API of a healthy cluster of three control planes and a worker would say. Tests change it. */
function healthyWorld() {
  const controlPlanes = ['cp1', 'cp2', 'cp3'];
  const programs = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler'];
  return {
    /** A status and a body for every request. */
    failure: undefined,
    bootstrap: { status: 'complete', address: '192.0.2.9' },
    nodes: [...controlPlanes, 'w1'].map((name, index) => node(name, `192.0.2.${10 + index}`)),
    pods: controlPlanes.flatMap((name) => programs.map((program) => pod(`${program}-${name}`))),
    /** By the end of their paths. */
    workloads: {},
    /** Called before each look. */
    onLook() {},
  };
}

/** The folder of a cluster whose machines boot by themselves, and a server that plays its API. */
export async function bootedCluster({
  state = 'creating',
  provider = 'none',
  caPem = authority.certPem,
  realTime = false,
} = {}) {
  const world = healthyWorld();
  if (!realTime) vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => void vi.useRealTimers());
  const api = await fakeApi(({ line, body }) => {
    if (line === 'GET /api/v1/namespaces/kube-system/configmaps/bootstrap') {
      world.onLook();
      // Time passes only with each look, so that no test depends on the machine's speed.
      if (vi.isFakeTimers()) vi.setSystemTime(Date.now() + 10_000);
    }
    if (world.failure) return world.failure;
    if (line.startsWith('PATCH')) Object.assign(world.bootstrap, body.data);
    if (line.endsWith('/readyz')) return [200, 'ok'];
    if (line.endsWith('/nodes')) return [200, { items: world.nodes }];
    if (line.endsWith('/pods')) return [200, { items: world.pods }];
    const found = line.endsWith('/bootstrap')
      ? world.bootstrap && { data: world.bootstrap }
      : world.workloads[line.split('/').slice(-2).join('/')];
    return found ? [200, found] : [404, { message: 'not found' }];
  });
  const home = await mkdtemp(join(tmpdir(), 'slipway-waits-'));
  onTestFinished(() => rm(home, { recursive: true }));
  const folder = new ClusterFolder(join(home, 'clusters/demo'));
  const write = async (path, text) => {
    await mkdir(dirname(join(folder.path, path)), { recursive: true });
    await writeFile(join(folder.path, path), text);
  };
  const { spec } = await loadSpec({
    config: { name: 'demo', controlPlane: { count: 3 }, pools: [{ name: 'worker', count: 1 }] },
  });
  spec.networking.apiServer.endpoint = `127.0.0.1:${api.port}`;
  await folder.record.write({
    ...{ id: 'demo-1', name: 'demo', provider, state, createdAt: '', ownsFolder: true, server: api.url },
    ...{
      ports: [],
      kubeconfigFiles: [],
      spec: { ...spec, provider },
      release: { version: '1.34.3', source: 'cache', packages: [] },
    },
  });
  await write('assets/pki/ca.pem', caPem + authority.keyPem);
  for (const name of ['admin', 'super-admin']) await write(`assets/pki/${name}.pem`, admin.certPem + admin.keyPem);

  const events = [];
  const options = { name: 'demo', env: { SLIPWAY_HOME: home, KUBECONFIG: join(home, 'kubeconfig') } };
  const cluster = await StoredCluster.open(options);
  const watcher = new Watcher(
    cluster,
    { emit: (event) => events.push(event) },
    { intervalMs: 1, ...(realTime && { lastingMs: 50 }) },
  );
  onTestFinished(() => watcher.close());
  const said = (type) => events.filter((event) => event.type === type).map(({ message }) => message);
  return { world, api, cluster, watcher, options, write, said };
}

/** Runs one change before each look, in turn. */
export function inTurn(world, ...changes) {
  world.onLook = () => changes.shift()?.();
}
