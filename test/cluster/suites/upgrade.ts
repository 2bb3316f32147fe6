import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, vi } from 'vitest';
import { parse } from 'yaml';
import { busybox, patiently, service, start } from '../../support/user.ts';

const callerFile = fileURLToPath(new URL('caller.mjs', import.meta.url));
const written = '/api/v1/namespaces/default/configmaps';

function tally(output) {
  const lines = output.split('\n').slice(0, -1).map(JSON.parse);
  return {
    failures: lines.filter(({ failed }) => failed),
    writes: lines.flatMap(({ written }) => written ?? []),
    counts: lines.findLast(({ counts }) => counts)?.counts ?? {},
  };
}

/** A client on the host that shares no code with slipway. Every other call is a write. `end` gives its tally. */
export function callFromOutside(cluster, prefix) {
  const { clusters, users } = parse(readFileSync(cluster.kubeconfig, 'utf8'));
  const text = (data) => Buffer.from(data, 'base64').toString();
  const input = JSON.stringify({
    ca: text(clusters[0].cluster['certificate-authority-data']),
    cert: text(users[0].user['client-certificate-data']),
    key: text(users[0].user['client-key-data']),
  });
  const TARGETS = JSON.stringify({ api: { url: `${cluster.server}${written}?limit=1`, writes: prefix } });
  const { child, ended } = start([process.execPath, callerFile], { input, env: { TARGETS } });
  return {
    async end() {
      child.kill();
      return tally((await ended).stdout);
    },
  };
}

/** The same client in a pod, which calls the API's Service and that of `keeper`. */
export async function callFromPod(cluster) {
  const { containers } = (await cluster.get('daemonset/slipway-agent', '-n', 'kube-system')).spec.template.spec;
  const [api, page] = (await cluster.get('service/kubernetes', 'service/keeper')).items.map(
    ({ spec }) => spec.clusterIP,
  );
  const targets = { api: { url: `https://${api}${written}?limit=1` }, service: { url: `http://${page}` } };
  await cluster.kubectl(['create', 'rolebinding', 'caller', '--clusterrole=view', '--serviceaccount=default:default']);
  const container = {
    image: containers[0].image,
    command: ['node', '--input-type=module', '-e', readFileSync(callerFile, 'utf8')],
    env: [{ name: 'TARGETS', value: JSON.stringify(targets) }],
    volumeMounts: [{ name: 'usr', mountPath: '/usr', readOnly: true }],
  };
  await cluster.startPod('caller', '', { container, volumes: [{ name: 'usr', hostPath: { path: '/usr' } }] });
  const read = async () => tally(await cluster.kubectl(['logs', 'caller']));
  await expect.poll(async () => (await read()).counts.api, patiently).toBeGreaterThan(0);
  return {
    async end() {
      const result = await read();
      await cluster.kubectl(['delete', 'pod/caller', 'rolebinding/caller']);
      return result;
    },
  };
}

export async function expectKept(cluster, writes) {
  expect(writes.length).toBeGreaterThan(0);
  const present = new Set((await cluster.kubectl(['get', 'configmaps', '-o', 'name'])).split('\n'));
  expect(writes.filter((name) => !present.has(`configmap/${name}`))).toEqual([]);
}

/** A Service whose one pod serves a file that it wrote to its volume when that was new. Gives that file's text. */
export async function startKeeper(cluster) {
  const labels = { app: 'keeper' };
  const script = `[ -e /data/index.html ] || cat /proc/sys/kernel/random/uuid >/data/index.html
    trap exit TERM; httpd -f -p 8080 -h /data & wait`;
  const container = {
    name: 'main',
    image: busybox,
    command: ['sh', '-c', script],
    volumeMounts: [{ name: 'data', mountPath: '/data' }],
  };
  const claim = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Mi' } } };
  const spec = {
    serviceName: 'keeper',
    selector: { matchLabels: labels },
    template: { metadata: { labels }, spec: { containers: [container] } },
    volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: claim }],
  };
  await cluster.apply(
    { apiVersion: 'apps/v1', kind: 'StatefulSet', metadata: { name: 'keeper' }, spec },
    service('keeper'),
  );
  return vi.waitFor(() => keptPage(cluster), patiently);
}

export const keptPage = (cluster) => cluster.inPod('keeper-0', 'wget -T 2 -qO- http://keeper');

/** What the cluster itself says that it runs. Each API server is known by its static pod. */
export async function versionsOf(cluster) {
  const { items } = await cluster.get('nodes,pods', '--namespace=kube-system');
  const unique = (versions) =>
    [...new Set(versions.map((version) => /v(\d+\.\d+\.\d+)/.exec(version)[1]))].sort().join();
  const imagesOf = (pattern) =>
    items
      .filter(({ kind, metadata }) => kind === 'Pod' && pattern.test(metadata.name) && !metadata.deletionTimestamp)
      .map(({ spec }) => spec.containers[0].image);
  const nodes = items.filter(({ kind }) => kind === 'Node');
  return {
    api: unique([JSON.parse(await cluster.kubectl(['get', '--raw=/version'])).gitVersion]),
    controlPlane: unique(imagesOf(/^kube-(apiserver|controller-manager|scheduler)/)),
    kubelets: unique(nodes.map(({ status }) => status.nodeInfo.kubeletVersion)),
    addons: unique(imagesOf(/^(kube-proxy|coredns)/)),
    cordoned: nodes.filter(({ spec }) => spec.unschedulable).length,
  };
}

export function expectVersions(cluster, controlPlane, nodes = controlPlane) {
  const wanted = { api: controlPlane, controlPlane, kubelets: nodes, addons: nodes, cordoned: 0 };
  return expect.poll(() => versionsOf(cluster), patiently).toEqual(wanted);
}

/** Every container that is not of a static pod, with when it started. */
export async function containersOf(cluster) {
  const { items } = await cluster.get('pods', '--all-namespaces');
  return items
    .filter(
      ({ metadata }) =>
        metadata.ownerReferences?.[0].kind !== 'Node' && !metadata.namespace.startsWith('slipway-check'),
    )
    .flatMap(({ metadata, status }) =>
      status.containerStatuses.map(
        ({ containerID, restartCount }) => `${metadata.name} ${containerID} ${restartCount}`,
      ),
    );
}

export const outcomesOf = ({ checks }) => Object.fromEntries(checks.checks.map(({ name, outcome }) => [name, outcome]));

export const allPassed = { api: 'passed', service: 'passed', dns: 'passed', volume: 'passed', job: 'passed' };
