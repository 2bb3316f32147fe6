import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { chownSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { createCluster, listClusters, openCluster, SlipwayError } from '../../dist/index.js';
import { allNamespaces, cgroupsOf, hostSettings, namespacesOf, processesOf } from '../support/host.ts';
import { busybox, idle, newUser, patiently, pod, serve, service } from '../support/user.ts';

// With no umask to help it, slipway must keep its files private itself.
const user = newUser({ prefix: () => ['sh', '-c', 'umask 0; exec "$@"', 'sh'] });
const oddText = `-a "b" 'c' $HOME $(PATH) $$ \`id\` %n \\ ; é, d: #e`;
const oddLabels = { a: 'no', b: '1e3', c: '0x1F', d: 'null', e: '2024-01-02', on: '007' };
const shared = join(user.folder, `shared ${oddText}`);
user.env.SLIPWAY_HOME = join(user.folder, `home ${oddText}`);
const kubeconfig = () => parse(readFileSync(user.env.KUBECONFIG, 'utf8'));
const contexts = () => kubeconfig().contexts.map(({ name }) => name);
let cluster;
let before;
let events;

beforeAll(async () => {
  mkdirSync(shared);
  writeFileSync(join(shared, 'private'), 'from the host\n', { mode: 0o600 });
  chownSync(join(shared, 'private'), 1234, 1234);
  writeFileSync(
    join(user.folder, 'extra.yaml'),
    'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: from-file, namespace: extra}\n',
  );
  writeFileSync(user.env.KUBECONFIG, 'contexts:\n- name: mine\n  context: {cluster: mine}\n');
  before = { settings: await hostSettings(), namespaces: allNamespaces() };

  const config = user.writeConfig({
    name: 'one',
    controlPlane: {
      labels: oddLabels,
      mounts: [
        { hostPath: shared, nodePath: `/mnt/${oddText}` },
        { hostPath: shared, nodePath: '/shared' },
        { hostPath: shared, nodePath: '/frozen', readOnly: true },
        { hostPath: shared, nodePath: '/root/.kube' },
      ],
      ports: [{ nodePort: 30080 }, { nodePort: 30053, protocol: 'UDP' }],
      resources: { cpus: 1.75, memory: '3Gi' },
    },
    networking: {
      podSubnet: '10.50.0.0/16',
      serviceSubnet: '10.60.0.0/20',
      dnsDomain: 'one.test',
      kubeProxy: 'nftables',
    },
    featureGates: { PodLogsQuerySplitStreams: true },
    flags: {
      apiServer: { 'event-ttl': '7m' },
      controllerManager: { 'cluster-name': oddText },
      etcd: { 'quota-backend-bytes': 1e9, 'initial-cluster-token': oddText },
      kubelet: { 'provider-id': oddText },
    },
    kubeadmPatches: [
      { kind: 'KubeletConfiguration', maxPods: 77 },
      { kind: 'ClusterConfiguration', apiVersion: 'kubeadm.k8s.io/v1beta3', scheduler: { extraArgs: { v: '1' } } },
    ],
    containerdPatches: [
      '[plugins."io.containerd.grpc.v1.cri".registry.mirrors."local.test"]\nendpoint = ["http://127.0.0.1:5000"]',
    ],
    manifests: ['extra.yaml', { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'extra' } }],
  });
  const { code, stdout, stderr } = await user.attempt([
    'create',
    'cluster',
    '-f',
    config,
    '-o',
    'json',
    '--progress',
    'json',
    '--trace=trace.json',
  ]);
  expect(code, stderr).toBe(0);
  events = stderr
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  cluster = user.cluster(JSON.parse(stdout));
});

describe('a new cluster', () => {
  test('takes a pod at once, and its DNS answers', async () => {
    await cluster.startPod('web', serve('hello'));
    expect(await cluster.inPod('web', 'nslookup -type=a kubernetes.default.svc.one.test')).toContain('10.60.0.1');
    expect((await cluster.get('pod/web')).status.podIP).toMatch(/^10\.50\.0\./);
    expect(await cluster.kubectl(['logs', 'web'])).toBe('serving\n');
  });

  test("is kubectl's current context, beside the user's own", () => {
    expect(kubeconfig()['current-context']).toBe('slipway-one');
    expect(contexts()).toEqual(['mine', 'slipway-one']);
  });

  test("left a trace that joins slipway's steps with the node's events", () => {
    const { traceEvents } = JSON.parse(readFileSync(join(user.folder, 'trace.json'), 'utf8'));
    const endOf = (name) => traceEvents.filter((event) => event.name === name).map(({ ts, dur }) => ts + dur)[0];
    const path = ['Install one-control-plane', 'start kube-apiserver', 'until it answers', 'Wait for the API'];
    const ends = [...path, 'until it runs its controllers', 'Wait for the cluster to serve'].map(endOf);
    expect(ends).not.toContain(undefined);
    expect(ends.slice(0, 4)).toEqual(ends.slice(0, 4).toSorted((a, b) => a - b));
  });

  test('reported each step, and logged them without a secret', () => {
    const steps = (type) =>
      events
        .filter((event) => event.type === type)
        .map(({ step }) => step)
        .sort();
    expect(steps('step-finished')).toEqual(steps('step-started'));
    expect(steps('step-finished')).toContain('install/one-control-plane');
    const log = readFileSync(join(cluster.dir, 'slipway.log'), 'utf8');
    expect(log).toContain('Wait for the API');
    expect(log).not.toMatch(/PRIVATE KEY|LS0tLS1CRUdJ|\b[a-z0-9]{6}\.[a-z0-9]{16}\b/);
  });

  test("keeps its folder private, and each thing in it, as the folder might be the user's", () => {
    const paths = ['.', ...readdirSync(cluster.dir)].map((name) => join(cluster.dir, name));
    expect(paths).toContain(join(cluster.dir, 'provider'));
    expect(paths.filter((path) => statSync(path).mode & 0o077)).toEqual([]);
  });

  test('keeps the keys and the state on its node private', async () => {
    const places = '/etc/kubernetes /var/lib/kubelet/pki';
    const withKeys = `grep -rlE 'PRIVATE KEY|client-key-data' ${places} | xargs stat -Lc %a /var/lib/etcd | sort -u`;
    expect(await cluster.shell('control-plane', withKeys)).toBe('600\n700\n');
  });

  test('has labels, flags and paths as the text that they were', async () => {
    const { metadata, spec } = await cluster.get('node/one-control-plane');
    expect(metadata.labels).toMatchObject(oddLabels);
    expect(spec.providerID).toBe(oddText);
    const programs = '$(pidof etcd kube-controller-manager)';
    const words = await cluster.shell('control-plane', `for pid in ${programs}; do cat /proc/$pid/cmdline; done`);
    expect(words.split('\0')).toEqual(
      expect.arrayContaining([`--initial-cluster-token=${oddText}`, `--cluster-name=${oddText}`]),
    );
    const read = ['shell', '--name', 'one', 'control-plane', '--', 'cat', `/mnt/${oddText}/private`];
    expect(await user.run(read)).toBe('from the host\n');
  });

  test('gives a client with no credentials nothing from etcd, the kubelet or the API', async () => {
    const { address } = (await cluster.get('node/one-control-plane')).status.addresses[0];
    const ask = async (url, flags = '') => {
      const curl = `curl -sk --http1.1 -m 10 -o /dev/null -w '%{http_code}' ${flags} ${url.replace('NODE', address)} || echo " $?"`;
      return (await cluster.shell('control-plane', curl)).trim();
    };
    // curl's 7 is a closed port. The others are a handshake that the server ends.
    const [closed, turnedAway] = [/^000 7$/, /^000 (35|52|55|56)$/];
    const keys = (name) => `--cert /etc/kubernetes/pki/${name}.crt --key /etc/kubernetes/pki/${name}.key`;
    const cases = [
      ['https://NODE:2379/version', /^200$/, keys('etcd/peer')],
      ['https://NODE:2380/members', /^200$/, keys('etcd/peer')],
      ['https://NODE:2379/version', turnedAway, keys('apiserver-kubelet-client')],
      ...['NODE:2379/version', '127.0.0.1:2379/metrics', 'NODE:2380/members'].flatMap((place) => [
        [`https://${place}`, turnedAway],
        [`http://${place}`, /^(400|000 (1|52|56))$/],
      ]),
      ['http://NODE:2381/metrics', closed],
      ['https://NODE:10250/pods', /^401$/],
      ['https://NODE:10250/metrics', /^401$/],
      ['http://NODE:10255/pods', closed],
      ['http://NODE:10248/healthz', closed],
      ['https://NODE:6443/api/v1/secrets', /^403$/],
    ];
    const answers = await Promise.all(cases.map(([url, , flags]) => ask(url, flags)));
    for (const [index, [url, expected]] of cases.entries()) expect.soft(answers[index], url).toMatch(expected);
  });

  test('has the flags, gates, patches and manifests of its config', async () => {
    const command = (name) => cluster.shell('control-plane', `tr '\\0' ' ' </proc/$(pidof ${name})/cmdline`);
    expect(await command('kube-apiserver')).toContain('--event-ttl=7m');
    expect(await command('kube-apiserver')).toContain('--feature-gates=PodLogsQuerySplitStreams=true');
    expect(await command('etcd')).toContain('--quota-backend-bytes=1000000000');
    expect(await command('kube-scheduler')).toContain('--v=1');
    const node = await cluster.get('node/one-control-plane');
    expect(node.status.allocatable.pods).toBe('77');
    expect(await cluster.shell('control-plane', 'cat /etc/containerd/hosts.d/local.test/hosts.toml')).toContain(
      '127.0.0.1:5000',
    );
    expect(await cluster.shell('control-plane', 'nft list tables')).toContain('table ip kube-proxy');
    expect((await cluster.get('-n', 'extra', 'configmap/from-file')).kind).toBe('ConfigMap');
  });

  test('publishes TCP and UDP node ports on loopback', async () => {
    const dns = service('dns', {
      type: 'NodePort',
      selector: { 'k8s-app': 'kube-dns' },
      ports: [{ port: 53, protocol: 'UDP', nodePort: 30053 }],
    });
    dns.metadata.namespace = 'kube-system';
    await cluster.apply(
      service('web', { type: 'NodePort', ports: [{ port: 80, targetPort: 8080, nodePort: 30080 }] }),
      dns,
    );
    const [tcp, udp] = cluster.ports;
    expect([tcp.address, udp.address]).toEqual(['127.0.0.1', '127.0.0.1']);
    await expect
      .poll(
        async () => (await fetch(`http://127.0.0.1:${tcp.hostPort}`, { signal: AbortSignal.timeout(2000) })).text(),
        patiently,
      )
      .toBe('hello\n');

    const name = ['web', 'default', 'svc', 'one', 'test', '']
      .map((label) => String.fromCharCode(label.length) + label)
      .join('');
    const query = Buffer.concat([
      Buffer.from('123401000001000000000000', 'hex'),
      Buffer.from(name),
      Buffer.from('00010001', 'hex'),
    ]);
    const ask = async () => {
      const socket = createSocket('udp4');
      socket.send(query, udp.hostPort, '127.0.0.1');
      const [answer] = await once(socket, 'message', { signal: AbortSignal.timeout(1000) }).finally(() =>
        socket.close(),
      );
      return answer.subarray(-4).join('.');
    };
    await expect.poll(ask, patiently).toBe((await cluster.get('service/web')).spec.clusterIP);
  });

  test('forwards a port with kubectl', async () => {
    const { child, result, ended } = user.start(['kubectl', '--name', 'one', 'port-forward', 'pod/web', ':8080']);
    try {
      await expect.poll(() => result.stdout, patiently).toMatch(/127\.0\.0\.1:\d+/);
      expect(await (await fetch(`http://${/127\.0\.0\.1:\d+/.exec(result.stdout)[0]}`)).text()).toBe('hello\n');
    } finally {
      child.kill();
      await ended;
    }
  });

  test("lets a pod use a host's 0600 file as its owner, and keeps read-only mounts so", async () => {
    await cluster.startPod('owner', idle, {
      securityContext: { runAsUser: 1234, runAsGroup: 1234 },
      volumes: [{ name: 'shared', hostPath: { path: '/shared' } }],
      container: { volumeMounts: [{ name: 'shared', mountPath: '/data' }] },
    });
    expect(await cluster.inPod('owner', 'cat /data/private; echo from the pod >>/data/private')).toBe(
      'from the host\n',
    );
    expect(readFileSync(join(shared, 'private'), 'utf8')).toBe('from the host\nfrom the pod\n');
    expect(statSync(join(shared, 'private'))).toMatchObject({ uid: 1234, mode: 0o100600 });
    await expect(cluster.shell('control-plane', 'touch /frozen/new')).rejects.toThrow('Read-only');
    await expect(cluster.shell('control-plane', `touch /opt/slipway/${cluster.kubernetes}/new`)).rejects.toThrow(
      'Read-only',
    );
  });

  test('holds its node to its limits, and a pod to its own', async () => {
    const limits = await cluster.shell(
      'control-plane',
      'cd /sys/fs/cgroup; cat memory.max cpu.max 2>/dev/null || cat memory/memory.limit_in_bytes cpu/cpu.cfs_quota_us',
    );
    expect(limits.split(/\s+/).slice(0, 2)).toEqual([String(3 * 2 ** 30), '175000']);
    const { allocatable } = (await cluster.get('node/one-control-plane')).status;
    expect(allocatable).toMatchObject({ cpu: '1750m', memory: '3Gi' });

    const container = { resources: { limits: { memory: '32Mi' } } };
    await cluster.apply(
      pod('greedy', 'exec dd if=/dev/zero of=/dev/null bs=200M', { restartPolicy: 'Never', container }),
    );
    const exitCode = async () =>
      (await cluster.get('pod/greedy')).status.containerStatuses[0].state.terminated.exitCode;
    await expect.poll(exitCode, patiently).toBe(137);
  });

  test("runs no part of its node as the host's root", () => {
    const processes = processesOf(cluster, 'one-control-plane');
    expect(processes.map(({ name }) => name)).toContain('kubelet');
    expect(processes.filter(({ status }) => /^Uid:\s+0\s/m.test(status))).toEqual([]);
  });

  test('passes check, and status finds it healthy', async () => {
    const report = await user.json(['check', '--name', 'one']);
    expect(report.checks.map(({ name, passed }) => [name, passed])).toEqual([
      ['api', true],
      ['service', true],
      ['volume', true],
    ]);
    expect(await user.json(['status', '--name', 'one'])).toMatchObject({
      healthy: true,
      faults: [],
      nodes: [{ ready: true }],
    });
    expect(parse(await user.run(['get', 'kubeconfig', '--name', 'one'])).clusters[0].cluster.server).toBe(
      cluster.server,
    );
    expect(await user.run(['__complete', '--', 'shell', '--name', 'one', ''])).toBe('one-control-plane\n');
  });

  test('has nothing left to wait for, and no bootstrap machine to destroy', async () => {
    expect(await user.json(['wait-for', 'bootstrap-complete', '--name', 'one'])).toMatchObject({
      complete: true,
      bootstrapMachine: null,
    });
    expect(await user.json(['destroy', 'bootstrap', '--dir', cluster.dir])).toMatchObject({ outcome: 'none' });
    const flags = ['--name', 'one', '--stable-for', '1s', '--skip-password-print'];
    const { components, context } = await user.json(['wait-for', 'install-complete', ...flags]);
    expect(context).toBe('slipway-one');
    expect(components.map(({ name }) => name)).toEqual(
      expect.arrayContaining([
        'nodes/control-plane',
        'etcd/one-control-plane',
        'daemonset/kube-system/kube-proxy',
        'daemonset/kube-system/slipway-agent',
        'deployment/kube-system/coredns',
      ]),
    );
  });

  test('names the added workload that keeps the install from completing', async () => {
    const stuck = pod('stuck', idle, { nodeSelector: { nowhere: 'true' } });
    const file = join(cluster.dir, 'manifests/stuck.json');
    writeFileSync(file, JSON.stringify(stuck));
    await cluster.apply(stuck);
    const { code, stderr } = await user.attempt(['wait-for', 'install-complete', '--name', 'one', '--timeout', '3s']);
    rmSync(file);
    await cluster.kubectl(['delete', 'pod', 'stuck']);
    expect(code).toBe(6);
    expect(stderr).toMatch(/pod\/default\/stuck +unavailable +0\/1 nodes are available/);
  });

  test('fails the check that a missing storage class breaks, and no other', async () => {
    await cluster.kubectl(['delete', 'storageclass', 'standard']);
    const { code, stdout } = await user.attempt(['check', '--name', 'one', '--timeout', '20s', '-o', 'json']);
    expect(code).toBe(7);
    const failed = JSON.parse(stdout).checks.filter(({ passed }) => !passed);
    expect(failed).toMatchObject([{ name: 'volume', message: expect.stringContaining('unbound') }]);
  });
});

describe('beside it', () => {
  test('its name is refused', async () => {
    for (const flags of [[], ['--workers', '1'], ['--dir', 'elsewhere']]) {
      const { code, stderr } = await user.attempt(['create', 'cluster', '--name', 'one', ...flags]);
      expect([code, stderr]).toEqual([1, expect.stringContaining('A cluster named one already exists')]);
    }
    expect(existsSync(join(user.folder, 'elsewhere'))).toBe(false);
  });

  test('its ports are refused, with nothing made', async () => {
    for (const { hostPort, protocol } of cluster.ports) {
      const config = user.writeConfig({
        name: 'clash',
        controlPlane: { ports: [{ nodePort: 80, hostPort, protocol }] },
      });
      const { code, stderr } = await user.attempt(['create', 'cluster', '-f', config]);
      expect([code, stderr]).toEqual([
        4,
        expect.stringContaining(`${protocol} port ${hostPort} on 127.0.0.1 is already in use`),
      ]);
    }
    expect(existsSync(join(user.env.SLIPWAY_HOME, 'clusters/clash'))).toBe(false);
  });

  test('the library runs the oldest Kubernetes, and `await using` deletes it', async () => {
    const { env } = user;
    {
      await using old = await createCluster({ config: { name: 'old', kubernetes: '1.29' }, env });
      expect((await listClusters({ env })).map(({ name, state }) => `${name} ${state}`)).toEqual([
        'old running',
        'one running',
      ]);
      expect(JSON.parse(await old.kubectl(['version', '-o', 'json'])).serverVersion.gitVersion).toMatch(/^v1\.29\./);
      expect(await old.check()).toMatchObject({ passed: true });
      expect(await old.exec('control-plane', ['sh', '-c', 'cat; exit 3'], { input: 'in' })).toMatchObject({
        exitCode: 3,
        stdout: 'in',
      });
      await expect(old.kubectl(['get', 'pod', 'web'])).rejects.toBeInstanceOf(SlipwayError);
      await using opened = await openCluster({ name: 'one', env });
      expect(await opened.kubectl(['get', 'pod', 'web', '-o', 'jsonpath={.spec.containers[0].image}'])).toBe(busybox);
    }
    expect((await listClusters({ env })).map(({ name }) => name)).toEqual(['one']);
    expect(contexts()).toEqual(['mine', 'slipway-one']);
  });

  test("it still serves, and the host's settings, mounts and links are as they were", async () => {
    expect(await cluster.inPod('owner', 'wget -qO- http://web')).toBe('hello\n');
    expect(await hostSettings()).toEqual(before.settings);
  });
});

test("delete leaves nothing but the user's own files", async () => {
  const processes = processesOf(cluster);
  const namespaces = [...namespacesOf(processes)].filter((namespace) => !before.namespaces.has(namespace));
  expect(namespaces.length).toBeGreaterThan(7);
  expect(await cgroupsOf(cluster)).not.toEqual([]);

  expect(await user.json(['delete', 'cluster', '--name', 'one'])).toEqual({ deleted: true });
  expect(processesOf(cluster)).toEqual([]);
  expect(namespaces.filter((namespace) => allNamespaces().has(namespace))).toEqual([]);
  expect(await cgroupsOf(cluster)).toEqual([]);
  expect(await hostSettings()).toEqual(before.settings);
  expect(existsSync(cluster.dir)).toBe(false);
  expect(readFileSync(user.env.KUBECONFIG, 'utf8')).not.toContain('slipway');
  expect(contexts()).toEqual(['mine']);
  expect(readdirSync(shared)).toEqual(['private']);
  expect(await user.json(['destroy', 'cluster', '--name', 'one'])).toEqual({ deleted: false });
});
