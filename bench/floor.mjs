import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, readdir, readFile, rm } from 'node:fs/promises';
import { get } from 'node:https';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

/**
 * Seconds from starting etcd and kube-apiserver as bare processes until /readyz answers 200.
 * They are a cluster's own programs, with its ready-made keys, so neither spends time on making any.
 */
export async function measureFloor({ programs, assets, node, scratch }) {
  const data = await mkdtemp(join(scratch, 'floor-'));
  const [etcdPort, peerPort, apiPort] = await freePorts(3);
  const [etcdUrl, peerUrl] = [etcdPort, peerPort].map((port) => `http://127.0.0.1:${port}`);
  const [ca, admin, signing] = ['ca', 'super-admin', 'service-account'].map((name) => join(assets, `pki/${name}.pem`));
  const serving = join(assets, `nodes/${node}/pki/apiserver.pem`);
  const tls = { ca: await readFile(ca), cert: await readFile(admin), key: await readFile(admin) };
  const etcd = await withImageLibraries(programs.image, 'usr/bin/etcd');

  const started = performance.now();
  const children = [
    start(etcd, {
      'data-dir': data,
      'listen-client-urls': etcdUrl,
      'advertise-client-urls': etcdUrl,
      'listen-peer-urls': peerUrl,
    }),
    start([programs.apiServer], {
      'etcd-servers': etcdUrl,
      'bind-address': '127.0.0.1',
      'advertise-address': '192.0.2.1',
      'secure-port': apiPort,
      'tls-cert-file': serving,
      'tls-private-key-file': serving,
      'client-ca-file': ca,
      'authorization-mode': 'Node,RBAC',
      'service-cluster-ip-range': '10.96.0.0/16',
      'service-account-issuer': 'https://kubernetes.default.svc',
      'service-account-key-file': signing,
      'service-account-signing-key-file': signing,
    }),
  ];
  try {
    while (!(await isReady(apiPort, tls))) {
      if (children.some(({ child }) => child.exitCode !== null)) throw new Error('etcd or kube-apiserver ended');
      await sleep(50);
    }
    return (performance.now() - started) / 1000;
  } finally {
    for (const { child } of children) child.kill('SIGKILL');
    await Promise.all(children.map(({ ended }) => ended));
    await rm(data, { recursive: true });
  }
}

export function start([program, ...args], flags) {
  const all = [...args, ...Object.entries(flags).map(([name, value]) => `--${name}=${value}`)];
  const child = spawn(program, all, { stdio: 'ignore', env: {} });
  return { child, ended: once(child, 'exit') };
}

export async function withImageLibraries(image, program) {
  const triplet = (await readdir(join(image, 'usr/lib'))).find((name) => name.endsWith('-linux-gnu'));
  const libraries = join(image, 'usr/lib', triplet);
  const loader = (await readdir(libraries)).find((name) => name.startsWith('ld-linux'));
  return [join(libraries, loader), '--library-path', libraries, join(image, program)];
}

function isReady(port, tls) {
  return new Promise((resolve) => {
    get({ host: '127.0.0.1', port, path: '/readyz', ...tls }, (response) => {
      response.resume();
      resolve(response.statusCode === 200);
    }).on('error', () => resolve(false));
  });
}

export async function freePorts(count) {
  const servers = Array.from({ length: count }, () => createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers.map((server) => server.address().port);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}
