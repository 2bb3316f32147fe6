import { X509Certificate } from 'node:crypto';
import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { request } from 'node:https';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { Assets } from '../../../src/assets/graph.ts';
import { topologyOf } from '../../../src/assets/topology.ts';
import { packArchive } from '../../../src/base/archive.ts';
import { certificatesIn } from '../../../src/base/pem.ts';
import { nodeFiles } from '../../../src/node/files.ts';
import { day, redate } from '../../support/expire.ts';
import { patiently, serve, service } from '../../support/user.ts';

const decoded = (data) => Buffer.from(data, 'base64').toString();

function keysIn(kubeconfig) {
  const { clusters, users } = parse(readFileSync(kubeconfig, 'utf8'));
  const [{ cluster }, { user }] = [clusters[0], users[0]];
  const [ca, cert, key] = [
    cluster['certificate-authority-data'],
    user['client-certificate-data'],
    user['client-key-data'],
  ].map(decoded);
  return { server: cluster.server, ca, cert, key };
}

/** One call on a new connection, with no retry. Gives the status, or the network's code. */
function call({ server, ...keys }) {
  return new Promise((resolve) => {
    const options = { ...keys, agent: false, signal: AbortSignal.timeout(10_000) };
    request(`${server}/api/v1/namespaces/default`, options, (response) => resolve(response.resume().statusCode))
      .on('error', ({ code }) => resolve(code))
      .end();
  });
}

function tools(user, getCluster) {
  const slipway = (command, ...flags) => [command, '--name', getCluster().name, ...flags];
  const rotation = (...flags) => slipway('rotate-certs', '--timeout', '100s', '--progress', 'plain', ...flags);
  const status = async () => JSON.parse((await user.attempt(slipway('status', '-o', 'json'))).stdout);
  return {
    slipway,
    rotation,
    status,
    async rotate(...flags) {
      const { code, stdout, stderr } = await user.attempt(rotation(...flags, '-o', 'json'));
      expect(code, stderr).toBe(0);
      return JSON.parse(stdout);
    },
    healthy: () => expect.poll(status, patiently).toMatchObject({ faults: [], warnings: [], rotation: null }),
    /** The issuer's key and the end of every certificate that the nodes use. */
    async onNodes() {
      const files =
        '/etc/kubernetes/pki/*.crt /etc/kubernetes/pki/loopback.pem /etc/kubernetes/pki/etcd/*.crt kubelet.crt *-current.pem';
      const script = `cd /var/lib/kubelet/pki; { cat ${files}; sed -n 's/.*client-certificate-data: //p' /etc/kubernetes/*.conf | base64 -d; } 2>/dev/null | sed -n '/BEGIN CERT/,/END CERT/p'`;
      const texts = await Promise.all((await status()).nodes.map(({ name }) => getCluster().shell(name, script)));
      return certificatesIn(texts.join('')).map((pem) => new X509Certificate(pem));
    },
  };
}

/** As if time had passed: in the folder, on the nodes and in the user's kubeconfig. */
export async function expire(user, cluster, which) {
  const folder = join(cluster.dir, 'assets');
  await redate(folder, Date.now() - day, which);
  const { spec, release } = JSON.parse(readFileSync(join(cluster.dir, 'cluster.json'), 'utf8'));
  const inputs = { spec, topology: topologyOf(spec), versions: { kubernetes: release.version }, traits: {} };
  const assets = new Assets(folder, inputs, { frozen: true });
  const onNode = async (node) => {
    const keys = (await nodeFiles(assets, node)).filter(({ path }) =>
      /\/pki\/|^\/etc\/kubernetes\/[\w-]+\.conf$/.test(path),
    );
    // Open connections would outlast their certificates.
    const script = 'tar -xmf - -C /; systemctl restart kubelet; kill -9 $(pgrep -x etcd) 2>/dev/null || true';
    await user.run(['shell', '--name', cluster.name, node.name, '--', 'sh', '-ec', script], {
      input: packArchive(keys),
    });
  };
  await Promise.all(inputs.topology.nodes.map(onNode));
  const [ca, admin] = ['ca', 'admin'].map((name) =>
    Buffer.from(certificatesIn(readFileSync(join(folder, `pki/${name}.pem`), 'utf8'))[0]).toString('base64'),
  );
  const text = readFileSync(user.env.KUBECONFIG, 'utf8');
  writeFileSync(
    user.env.KUBECONFIG,
    text.replace(/(?<=authority-data: )\S+/, ca).replace(/(?<=client-certificate-data: )\S+/, admin),
  );
}

const restarts = async (cluster, name) => (await cluster.get('pod', name)).status.containerStatuses[0].restartCount;

/** For a local cluster of any shape, the only one in the user's kubeconfig. */
export function renewalSuite(user, getCluster) {
  const { slipway, status, rotate, healthy, onNodes } = tools(user, getCluster);

  test('rotate-certs renews every certificate, and leaves pods and the authorities alone', async () => {
    const cluster = getCluster();
    await cluster.startPod('bystander', serve('here'));
    await redate(join(cluster.dir, 'assets'), Date.now() + 10 * day, (path) => path === 'pki/admin.pem');
    expect(await status()).toMatchObject({ healthy: true, warnings: [expect.stringContaining('expire soon')] });
    const [before, keys] = [await onNodes(), keysIn(user.env.KUBECONFIG)];

    expect(await rotate()).toMatchObject({ authorities: 'kept', skipped: [], podsToRestart: [] });
    const kept = (await onNodes()).filter((one) => before.some((old) => old.serialNumber === one.serialNumber));
    expect(kept.map(({ subject }) => subject)).toEqual(before.filter(({ ca }) => ca).map(({ subject }) => subject));
    expect(keysIn(user.env.KUBECONFIG)).toEqual(keysIn(join(cluster.dir, 'auth/kubeconfig')));
    expect(keysIn(user.env.KUBECONFIG).cert).not.toBe(keys.cert);
    expect(await call(keysIn(user.env.KUBECONFIG))).toBe(200);
    expect(await cluster.kubectl(['logs', 'bystander'])).toContain('serving');
    expect(await restarts(cluster, 'bystander')).toBe(0);
    await cluster.kubectl(['delete', 'pod', 'bystander', '--wait=false']);
    await healthy();
  });

  test('a stopped cluster whose certificates have expired does not start, and rotate-certs brings it back', async () => {
    await expire(user, getCluster());
    await user.run(slipway('stop'));
    const refusal = await user.attempt(slipway('start', '--timeout', '20s'));
    expect([refusal.code, refusal.stderr]).toEqual([7, expect.stringMatching(/have expired.*\n.*rotate-certs/)]);
    await rotate();
    expect(await call(keysIn(user.env.KUBECONFIG))).toBe(200);
    await healthy();
  });
}

export function expirySuite(user, getCluster) {
  const { slipway, status, rotate, healthy, onNodes } = tools(user, getCluster);

  test('with no API and no quorum, status says that certificates have expired, and rotate-certs renews them', async () => {
    await expire(user, getCluster());
    await expect.poll(() => call(keysIn(user.env.KUBECONFIG)), patiently).not.toBe(200);
    const { faults, certificates } = await status();
    expect([certificates.expired, faults[0]]).toEqual([true, expect.stringMatching(/have expired.*rotate-certs/)]);
    await rotate();
    expect(await call(keysIn(user.env.KUBECONFIG))).toBe(200);
    expect((await onNodes()).filter(({ validTo }) => Date.parse(validTo) < Date.now() + 360 * day)).toEqual([]);
    await healthy();
  });

  test('expired authorities are replaced, and the kubeconfig follows', async () => {
    await expire(user, getCluster(), () => true);
    const refusal = await user.attempt(slipway('rotate-certs'));
    expect([refusal.code, refusal.stderr]).toEqual([2, expect.stringContaining('rotate-certs --ca')]);
    expect(await rotate('--ca')).toMatchObject({ authorities: 'replaced' });
    expect(await call(keysIn(user.env.KUBECONFIG))).toBe(200);
    await healthy();
  });
}

/** For three control planes. */
export function authoritySuite(user, getCluster) {
  const { rotation, status, rotate, healthy, onNodes } = tools(user, getCluster);

  test('rotate-certs --ca, killed once and paused once, fails no call and shuts out the old CA', async () => {
    const cluster = getCluster();
    await cluster.apply(service('steady'));
    await cluster.startPod('steady', serve('steady'));
    const url = `http://${(await cluster.get('service', 'steady')).spec.clusterIP}`;
    const ask = `wget -qO /dev/null -T 10 ${url}`;
    const loop = `until ${ask}; do sleep 1; done; echo begun; while sleep 0.5; do ${ask} || echo lost; done`;
    await cluster.startPod('asker', loop, { automountServiceAccountToken: false });
    await expect.poll(() => cluster.kubectl(['logs', 'asker']), patiently).toContain('begun');
    const oldCopy = join(user.folder, 'old-kubeconfig');
    copyFileSync(user.env.KUBECONFIG, oldCopy);
    const old = keysIn(oldCopy);
    const oldAuthorities = (await onNodes()).filter(({ ca }) => ca).map(({ serialNumber }) => serialNumber);

    const [answers, stop] = [[], new AbortController()];
    const calling = (async () => {
      for (; !stop.signal.aborted; await sleep(200)) {
        answers.push(await call(keysIn(user.env.KUBECONFIG)));
        if (answers.at(-1) !== 200) console.log(`${new Date().toISOString()}: an API call gave ${answers.at(-1)}`);
      }
    })();
    try {
      const first = user.start(rotation('--ca', '--progress', 'json'));
      const midway = `"step":"issuing/${cluster.name}-control-plane2","message":"stopping`;
      await Promise.race([first.ended, expect.poll(() => first.result.stderr, { timeout: 240_000 }).toContain(midway)]);
      first.child.kill('SIGKILL');
      expect((await first.ended).code, first.result.stderr).toBe(null);
      expect(await status()).toMatchObject({ rotation: 'issuing' });

      expect(await rotate('--ca', '--pause')).toMatchObject({
        authorities: 'both-trusted',
        podsToRestart: ['default/steady'],
      });
      // By Node.js and by Go, neither of which knows the new CA.
      expect(await call(old)).toBe(200);
      expect(await cluster.kubectl([`--kubeconfig=${oldCopy}`, 'logs', 'steady'])).toContain('serving');
      const leader =
        'grep -c cluster-signing-cert-file=.*signer /etc/kubernetes/manifests/kube-controller-manager.yaml';
      expect(await cluster.shell('control-plane', leader)).toBe('1\n');

      expect(await rotate('--ca')).toMatchObject({ authorities: 'replaced' });
    } finally {
      stop.abort();
      await calling;
    }
    const fresh = keysIn(user.env.KUBECONFIG);
    expect(await call({ ...old, ca: fresh.ca })).toBe(401);
    expect((await onNodes()).filter(({ serialNumber }) => oldAuthorities.includes(serialNumber))).toEqual([]);
    const dataOf = async (namespace, name) => (await cluster.get('configmap', '-n', namespace, name)).data;
    expect((await dataOf('default', 'kube-root-ca.crt'))['ca.crt']).toBe(fresh.ca);
    expect((await dataOf('kube-public', 'cluster-info')).kubeconfig).toContain(` ${btoa(fresh.ca)}\n`);
    const forExtensions = await dataOf('kube-system', 'extension-apiserver-authentication');
    expect(forExtensions['client-ca-file']).toBe(fresh.ca);
    expect(certificatesIn(forExtensions['requestheader-client-ca-file'])).toHaveLength(1);
    expect(await restarts(cluster, 'steady')).toBe(0);
    expect(await cluster.kubectl(['logs', 'asker'])).not.toContain('lost');
    expect(answers.filter((answer) => answer !== 200)).toEqual([]);
    console.log(`${answers.length} API calls, none failed`);
    await cluster.kubectl(['delete', 'pod/steady', 'pod/asker', 'service/steady', '--wait=false']);
    await healthy();
  }, 600_000);
}
