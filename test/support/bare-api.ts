import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { freePorts, start, withImageLibraries } from '../../bench/floor.mjs';
import { issue, makeAuthority } from '../../src/assets/x509.ts';
import { quietTask } from '../../src/base/events.ts';
import { settingsFrom } from '../../src/base/settings.ts';
import { Applier } from '../../src/kube/apply.ts';
import { KubeClient, mergePatch, unlessStatus } from '../../src/kube/client.ts';
import { waitForApi } from '../../src/kube/waits.ts';
import { releaseFor, withNoCluster } from '../../src/operations/fetch.ts';

/**
 * A real etcd and kube-apiserver from the cache, as plain processes on the loopback, and kube-controller-manager with
 * the `controllers` named, if any are. There is no kubelet, so no pod runs.
 */
export async function startBareApi(version, controllers = []) {
  const settings = settingsFrom({ ...process.env, SLIPWAY_OFFLINE: '1' });
  const target = await (await withNoCluster('embedded', settings)).target();
  const { release } = await releaseFor(target, version, settings, { emit() {} });
  const program = (name) => [join(release.kubernetes.root, 'bin', name)];
  const folder = mkdtempSync('/var/tmp/slipway-api-');
  const file = (name, content) => {
    writeFileSync(join(folder, name), content);
    return join(folder, name);
  };
  const authority = await makeAuthority('bare');
  const serving = await issue({ commonName: 'api', usages: ['server'], names: ['127.0.0.1'] }, authority);
  const admin = await issue({ commonName: 'admin', organization: 'system:masters', usages: ['client'] }, authority);
  const [ca, own] = [file('ca.pem', authority.certPem), file('api.pem', serving.certPem + serving.keyPem)];
  const [etcdPort, peerPort, port] = await freePorts(3);
  const [etcdUrl, server] = [`http://127.0.0.1:${etcdPort}`, `https://127.0.0.1:${port}`];
  const children = [
    start(await withImageLibraries(release.nodeImage.root, 'usr/bin/etcd'), {
      'data-dir': join(folder, 'etcd'),
      'listen-client-urls': etcdUrl,
      'advertise-client-urls': etcdUrl,
      'listen-peer-urls': `http://127.0.0.1:${peerPort}`,
    }),
    start(program('kube-apiserver'), {
      'etcd-servers': etcdUrl,
      'bind-address': '127.0.0.1',
      'advertise-address': '192.0.2.1',
      'secure-port': port,
      'tls-cert-file': own,
      'tls-private-key-file': own,
      'client-ca-file': ca,
      'authorization-mode': 'RBAC',
      'allow-privileged': true,
      'disable-admission-plugins': 'ServiceAccount',
      'service-cluster-ip-range': '10.96.0.0/16',
      'service-account-issuer': 'https://kubernetes.default.svc',
      'service-account-key-file': own,
      'service-account-signing-key-file': own,
    }),
  ];
  const connection = { server, caPem: authority.certPem, ...admin };
  const client = new KubeClient(connection);
  async function stop() {
    client.close();
    for (const { child } of children) child.kill('SIGKILL');
    await Promise.all(children.map(({ ended }) => ended));
    rmSync(folder, { recursive: true });
  }
  await waitForApi(client, 'ready', quietTask(AbortSignal.timeout(180_000))).catch(async (error) => {
    await stop();
    throw error;
  });
  if (controllers.length > 0) {
    const keys = file('admin.pem', admin.certPem + admin.keyPem);
    const kubeconfig = {
      clusters: [{ name: 'it', cluster: { server, 'certificate-authority': ca } }],
      users: [{ name: 'it', user: { 'client-certificate': keys, 'client-key': keys } }],
      contexts: [{ name: 'it', context: { cluster: 'it', user: 'it' } }],
      'current-context': 'it',
    };
    children.push(
      start(program('kube-controller-manager'), {
        kubeconfig: file('kubeconfig', JSON.stringify(kubeconfig)),
        controllers: controllers.join(),
        'leader-elect': false,
        'secure-port': 0,
        'flex-volume-plugin-dir': join(folder, 'plugins'),
        'pvclaimbinder-sync-period': '1s',
      }),
    );
  }
  return {
    connection,
    client,
    version: release.version,
    stop,
    apply: (...objects) => new Applier(client).applyAll(objects, quietTask(AbortSignal.timeout(60_000))),
    applyUntil: (signal, ...objects) => new Applier(client).applyAll(objects, quietTask(signal)),
    get: (path) => unlessStatus([404], client.json('GET', path)),
    list: async (path) => (await client.json('GET', path)).items,
    merge: (path, body) => client.json('PATCH', path, { body, contentType: mergePatch }),
    remove: (path) => client.json('DELETE', path, { body: { gracePeriodSeconds: 0 } }),
  };
}
