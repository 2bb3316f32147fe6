import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { killMachine, processesOf } from '../../support/host.ts';
import { busybox, idle, patiently, serve, service } from '../../support/user.ts';

const limit = ['--timeout', '100s'];

export function applying(user, cluster) {
  const select = () => ['--name', cluster().name];
  const short = (name) => name.replace(`${cluster().name}-`, '');
  const lines = ({ changes }) => changes.map(({ action, type, name }) => `${action} ${type} ${short(name)}`);
  return {
    select,
    lines,
    apply: (config, ...flags) => user.json(['apply', '-f', user.writeConfig(config), ...limit, ...flags]),
    plan: async (config) => lines(await user.json(['plan', ...(config ? ['-f', user.writeConfig(config)] : select())])),
    change: (...args) => user.json([...args, ...select(), ...limit]),
    node: (name) => cluster().get(`node/${cluster().name}-${name}`),
    /** Each node's address and pod range. */
    async places() {
      const { items } = await cluster().get('nodes');
      return Object.fromEntries(
        items.map(({ metadata, spec, status }) => [
          short(metadata.name),
          `${status.addresses[0].address} ${spec.podCIDR}`,
        ]),
      );
    },
    /** Cuts an embedded machine's power, and takes its disk away. */
    async lose(name) {
      const machine = `${cluster().name}-${name}`;
      killMachine(cluster(), machine);
      await expect.poll(() => processesOf(cluster(), `${machine}/`), patiently).toEqual([]);
      await user.onHost(['rm', '-rf', '--one-file-system', join(cluster().dir, 'provider/disks', machine)]);
    },
    async etcdMembers(via = 'control-plane') {
      const keys = '--cacert=ca.crt --cert=healthcheck-client.crt --key=healthcheck-client.key';
      const script = `cd /etc/kubernetes/pki/etcd; PATH=/opt/slipway/bin:$PATH etcdctl ${keys} --endpoints=https://127.0.0.1:2379 member list -w json`;
      const { members } = JSON.parse(await cluster().shell(via, script));
      return members.map(({ name = 'unstarted', isLearner }) => short(name) + (isLearner ? ' (learner)' : '')).sort();
    },
  };
}

const taintsOf = (node) => (node.spec.taints ?? []).map(({ key }) => key);
const controlPlaneTaint = 'node-role.kubernetes.io/control-plane';

/** For an embedded cluster made from `base`, with one control plane and no pool. It is left so. */
export function poolsSuite(user, cluster, base) {
  const { select, lines, apply, plan, change, node, places, lose } = applying(user, cluster);
  const a = { name: 'a', count: 1, labels: { tier: 'web', old: 'yes' } };
  const b = { name: 'b', count: 1, taints: ['old=yes:PreferNoSchedule'] };
  const onB = { nodeSelector: { 'slipway/pool': 'b' } };
  const folder = join(user.folder, 'mounted');
  const changed = {
    ...base,
    flags: { scheduler: { v: 1 } },
    pools: [
      { ...a, count: 2, labels: { tier: 'api' } },
      { ...b, taints: [], ports: [{ nodePort: 30_080 }], mounts: [{ hostPath: folder, nodePath: '/mounted' }] },
    ],
    manifests: [{ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'added' } }],
  };
  let first;

  describe('pools', () => {
    test('two pools are added, and the control plane gets its taint', async () => {
      const config = { ...base, pools: [a, b] };
      expect(await plan(config)).toEqual(['create machine a', 'create machine b', 'update node control-plane']);
      await apply(config);
      first = await places();
      expect(Object.keys(first)).toEqual(['a', 'b', 'control-plane']);
      expect(taintsOf(await node('control-plane'))).toEqual([controlPlaneTaint]);
      expect((await node('a')).metadata.labels).toMatchObject({ ...a.labels, 'slipway/pool': 'a' });
      expect(await plan(config)).toEqual([]);
    });

    test('the first pool grows, and no node moves', async () => {
      expect(lines(await change('scale', '--pool', 'a', '--count', '2'))).toEqual(['create machine a2']);
      const now = await places();
      expect(now).toMatchObject(first);
      expect(new Set(Object.values(now).flatMap((place) => place.split(' '))).size).toBe(8);
    });

    test("labels, a taint, a flag, a port, a mount and a manifest change under the checks, and the user's label stays", async () => {
      mkdirSync(folder, { recursive: true, mode: 0o755 });
      writeFileSync(join(folder, 'note'), 'from the host');
      await cluster().kubectl(['label', 'node', `${base.name}-a`, 'mine=yes']);
      expect((await apply(changed)).checks).toMatchObject({ passed: true, scope: 'cluster' });

      const { labels } = (await node('a')).metadata;
      expect([labels.tier, labels.old, labels.mine]).toEqual(['api', undefined, 'yes']);
      expect(taintsOf(await node('b'))).toEqual([]);
      expect(await cluster().shell('control-plane', 'cat /etc/kubernetes/manifests/kube-scheduler.yaml')).toContain(
        '--v=1',
      );
      expect(await cluster().shell('b', 'cat /mounted/note')).toBe('from the host');
      await cluster().get('configmap/added');
      await cluster().apply(service('page', { type: 'NodePort', ports: [{ port: 8080, nodePort: 30_080 }] }));
      await cluster().startPod('page', serve('a page'), { nodeSelector: { 'slipway/pool': 'a' } });
      const [{ hostPort }] = (await user.json(['status', ...select()])).ports;
      await expect.poll(() => user.onHost(['curl', '-sm2', `127.0.0.1:${hostPort}`]), patiently).toBe('a page\n');
      await cluster().kubectl(['delete', 'pod/page', 'service/page', '--wait=false']);
      expect(await plan(changed)).toEqual([]);
    });

    test('a lost worker shows in the plan with its volume, and comes back where it was', async () => {
      const resources = { requests: { storage: '1Mi' } };
      const spec = { accessModes: ['ReadWriteOnce'], resources };
      await cluster().apply({ apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name: 'data' }, spec });
      await cluster().startPod('keeper', `ls /data >/tmp/found; touch /data/old; ${idle}`, {
        ...onB,
        container: { image: busybox, volumeMounts: [{ name: 'data', mountPath: '/data' }] },
        volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }],
      });
      await lose('b');
      const planned = await user.json(['plan', ...select()]);
      expect(lines(planned)).toEqual(['replace machine b']);
      expect(planned.volumes).toMatchObject([{ claim: 'default/data' }]);

      const { code, stderr } = await user.attempt(['apply', ...select(), ...limit]);
      expect({ code, stderr }).toMatchObject({ code: 0, stderr: expect.stringMatching(/default\/data.*empty/) });
      expect(await places()).toMatchObject(first);
      await expect.poll(() => cluster().inPod('keeper', 'cat /tmp/found'), patiently).toBe('');
    });

    test('a pod that nothing would make again keeps its pool from going', async () => {
      const { code, stderr } = await user.attempt(['scale', ...select(), '--pool', 'b', '--count', '0']);
      expect({ code, stderr }).toMatchObject({ code: 7, stderr: expect.stringContaining('default/keeper') });
      expect(await plan()).toEqual([]);
    });

    test('the pools go, and the control plane takes workloads again', async () => {
      await cluster().kubectl(['delete', 'pod/keeper']);
      const { code, stderr } = await user.attempt(['apply', '-f', user.writeConfig(base), '--no-checks', ...limit]);
      expect({ code, stderr }).toMatchObject({ code: 0, stderr: expect.stringContaining('The claim default/data') });
      expect(Object.keys(await places())).toEqual(['control-plane']);
      expect(taintsOf(await node('control-plane'))).toEqual([]);
      await cluster().kubectl(['delete', 'pvc/data', 'configmap/added']);
      await expect.poll(async () => (await cluster().get('pv')).items, patiently).toEqual([]);
      expect(await user.json(['status', ...select()])).toMatchObject({ healthy: true, ports: [] });
    });
  });
}

/** For an embedded cluster made from `base`, with one control plane. It is left so. */
export function controlPlanesSuite(user, cluster, base) {
  const { select, lines, apply, plan, change, places, lose, etcdMembers } = applying(user, cluster);
  const three = ['control-plane', 'control-plane2', 'control-plane3'];
  const kept = () => cluster().kubectl(['get', 'configmap/kept', '-o', 'jsonpath={.data.note}']);

  describe('control planes', () => {
    test('the only one is not replaced', async () => {
      const { code, stderr } = await user.attempt(['replace', 'node', 'control-plane', ...select()]);
      expect({ code, stderr }).toMatchObject({ code: 2, stderr: expect.stringContaining('snapshot restore') });
    });

    test('one becomes three behind a balancer, at the same port', async () => {
      await cluster().kubectl(['create', 'configmap', 'kept', '--from-literal=note=before']);
      const config = { ...base, controlPlane: { count: 3 } };
      expect((await apply(config)).checks).toMatchObject({ passed: true });
      expect(await etcdMembers()).toEqual(three);
      expect(await user.json(['status', ...select()])).toMatchObject({ healthy: true, server: cluster().server });
      expect(await plan(config)).toEqual([]);
    });

    test('the first is lost, and is replaced where it was', async () => {
      const before = await places();
      await lose('control-plane');
      await expect.poll(kept, patiently).toBe('before');
      expect(lines(await change('apply'))).toEqual(['replace machine control-plane']);
      expect(await etcdMembers()).toEqual(three);
      expect(await places()).toEqual(before);
    });

    test('three become one, which has the data and serves', async () => {
      await change('scale', '--pool', 'control-plane', '--count', '1', '--no-checks');
      expect(await etcdMembers()).toEqual(['control-plane']);
      expect(await kept()).toBe('before');
      expect(await cluster().shell('control-plane', 'cat /etc/kubernetes/manifests/etcd.yaml')).toContain(
        'election-timeout=200',
      );
      expect(await user.json(['check', ...select()])).toMatchObject({ passed: true });
      expect(await plan(base)).toEqual([]);
      await cluster().kubectl(['delete', 'configmap/kept']);
    });
  });
}

/** For a local cluster made from `base`, with one control plane and no pool. It is left so. */
export function interruptionsSuite(user, cluster, base) {
  const { select, lines, apply, plan, change, places } = applying(user, cluster);

  describe('interruptions', () => {
    test('a scale that is killed shows in the plan, and apply finishes it', async () => {
      const { child, result, ended } = user.start(['scale', ...select(), '--pool', 'worker', '--count', '1', '-v']);
      await expect.poll(() => result.stderr, { ...patiently, interval: 20 }).toContain('install.sh');
      child.kill('SIGKILL');
      await ended;
      expect(await plan()).toEqual(['create machine worker', 'update node control-plane']);
      expect(lines(await change('apply'))).toContain('create machine worker');
      expect(await user.json(['status', ...select()])).toMatchObject({ healthy: true, nodeCount: 2 });
      await apply(base);
      expect(Object.keys(await places())).toEqual(['control-plane']);
    });

    test('a flag that keeps the API down is named, and the config as it was brings it back', async () => {
      const file = user.writeConfig({ ...base, flags: { apiServer: { 'no-such-flag': 1 } } });
      const { code, stderr } = await user.attempt(['apply', '-f', file, '--no-checks', ...limit]);
      expect({ code, stderr }).toMatchObject({ code: 6, stderr: expect.stringContaining('no-such-flag') });
      await apply(base);
      expect(await user.json(['status', ...select()])).toMatchObject({ healthy: true });
      expect(await plan(base)).toEqual([]);
    });
  });
}

/** For any cluster in which `name` is a node that may be replaced. */
export function rollSuite(user, cluster, name) {
  const { change, node, places } = applying(user, cluster);
  const marks = () =>
    cluster().shell(name, 'for mark in /run/mark /var/lib/mark; do [ ! -e $mark ] || echo $mark; done');

  describe(`rolling ${name}`, () => {
    test('a reboot keeps its disk, and the checks pass', async () => {
      await cluster().shell(name, 'touch /run/mark /var/lib/mark');
      expect((await change('reboot', 'node', name)).checks).toMatchObject({ passed: true });
      expect(await marks()).toBe('/var/lib/mark\n');
      expect((await node(name)).spec.unschedulable).toBeUndefined();
    });

    test('a replacement keeps its place and nothing else, and the checks pass', async () => {
      const before = await places();
      expect((await change('replace', 'node', name)).checks).toMatchObject({ passed: true });
      expect(await marks()).toBe('');
      expect(await places()).toEqual(before);
      expect((await node(name)).spec.unschedulable).toBeUndefined();
    });
  });
}
