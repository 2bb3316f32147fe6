import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { idle, launcher, patiently, pod } from '../../support/user.ts';

const quickly = ['--timeout', '90s'];

export function snapshotTools(user, cluster) {
  const select = () => ['--name', cluster().name];
  const note = (name, text) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data: { text } });
  const tools = {
    select,
    snapshot: (verb, ...args) => user.json(['snapshot', verb, ...select(), ...args]),
    restore: (...args) => tools.snapshot('restore', ...args, '--yes', ...quickly),
    write: (name, text) => cluster().apply(note(name, text)),
    read: (name) => cluster().kubectl(['get', 'configmap', name, '--ignore-not-found', '-o', 'jsonpath={.data.text}']),
    revision: async () =>
      Number(
        JSON.parse(await cluster().kubectl(['get', '--raw', '/api/v1/configmaps?limit=1'])).metadata.resourceVersion,
      ),
    /** What a watcher hears when it comes back with the last revision that it saw. */
    async resumeWatch(revision) {
      const path = `/api/v1/configmaps?watch=1&timeoutSeconds=3&resourceVersion=${revision}`;
      return JSON.parse((await cluster().kubectl(['get', '--raw', path])).split('\n')[0] || '{}');
    },
    remove: (...objects) => cluster().kubectl(['delete', '--ignore-not-found', '--wait=false', ...objects]),
  };
  return tools;
}

const toldToListAgain = { type: 'ERROR', object: { code: 410 } };

/** For any cluster. */
export function etcdSnapshotSuite(user, cluster) {
  const { select, snapshot, restore, write, read, revision, resumeWatch, remove } = snapshotTools(user, cluster);
  const onControlPlane = (script) => cluster().shell('control-plane', script);

  describe('a snapshot of etcd', () => {
    let seen;

    test('is saved privately, listed, and leaves nothing on the node', async () => {
      await write('kept', 'before');
      await cluster().startPod('earlier', idle);
      const written = await revision();
      const saved = await snapshot('save', 'first', '--etcd-only');
      expect(saved).toMatchObject({ name: 'first', kind: 'etcd', kubernetes: cluster().kubernetes });
      expect(saved.etcd.revision).toBeGreaterThanOrEqual(written);
      expect(statSync(join(saved.path, 'etcd.db'))).toMatchObject({ mode: 0o100600, size: saved.etcd.bytes });
      expect((await snapshot('list')).snapshots).toContainEqual(saved);
      expect(await onControlPlane('ls /var/lib/etcd')).toBe('member\n');
    });

    test('brings objects and pods back, ends later ones, and makes a watcher list again', async () => {
      await Promise.all([
        write('kept', 'after'),
        write('later', 'after'),
        cluster().kubectl(['delete', 'pod/earlier']),
      ]);
      await cluster().startPod('later', 'exec sleep 3601');
      const { nodeName } = (await cluster().get('pod/later')).spec;
      const laterRuns = () =>
        cluster().shell(nodeName, 'cat /proc/[0-9]*/cmdline 2>/dev/null | grep -ac "sleep.360[1]" || true');
      expect(await laterRuns()).toBe('1\n');
      const before = await revision();

      const result = await restore('first', '--etcd-only');
      expect(result).toMatchObject({ restored: 'etcd', reinstalled: [] });
      expect(result.revision).toBeGreaterThan(before);
      expect([await read('kept'), await read('later')]).toEqual(['before', '']);
      expect(await resumeWatch(before)).toMatchObject(toldToListAgain);
      await expect.poll(() => cluster().inPod('earlier', 'echo back'), patiently).toBe('back\n');
      await expect.poll(laterRuns, patiently).toBe('0\n');
      expect(await onControlPlane('ls /var/lib/etcd')).toBe('member\n');
      seen = await revision();
    });

    test('is restored again after a kill halfway, at a yet higher revision', async () => {
      await write('kept', 'after');
      const command = [
        launcher,
        'snapshot',
        'restore',
        'first',
        ...select(),
        '--etcd-only',
        '--yes',
        '--progress=json',
      ];
      const run = user.startOnHost(['sh', '-c', 'echo $$; exec "$@"', 'sh', ...command]);
      await expect.poll(() => run.result.stderr, { ...patiently, interval: 20 }).toContain('restore/start');
      await user.onHost(['sh', '-c', `kill -KILL ${run.result.stdout}`]);
      await run.ended;
      const { stdout } = await user.attempt(['status', ...select(), '-o', 'json']);
      expect(JSON.parse(stdout).warnings).toContainEqual(expect.stringContaining('restore of snapshot first'));
      await restore('first', '--etcd-only');
      expect(await read('kept')).toBe('before');
      expect(await resumeWatch(seen)).toMatchObject(toldToListAgain);
    });

    test('is refused once damaged, and can be deleted', async () => {
      const database = join(cluster().dir, 'snapshots/first/etcd.db');
      writeFileSync(database, readFileSync(database).fill(7, 9000, 9100));
      const { code, stderr } = await user.attempt(['snapshot', 'restore', 'first', ...select(), '--yes']);
      expect([code, stderr]).toEqual([1, expect.stringContaining('snapshot-damaged')]);
      await snapshot('delete', 'first');
      expect((await snapshot('list')).snapshots.map(({ name }) => name)).not.toContain('first');
      await remove('configmap/kept', 'pod/earlier');
    });
  });
}

/** For a local cluster. */
export function clusterSnapshotSuite(user, cluster) {
  const { snapshot, restore, write, read, revision, resumeWatch, remove } = snapshotTools(user, cluster);

  test('a snapshot of the whole cluster brings back objects, volumes and images', async () => {
    await cluster().apply({
      apiVersion: 'v1',
      kind: 'PersistentVolumeClaim',
      metadata: { name: 'diary' },
      spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Mi' } } },
    });
    await cluster().startPod('diary', idle, {
      volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'diary' } }],
      container: { volumeMounts: [{ name: 'data', mountPath: '/data' }] },
    });
    const images = (words) => cluster().shell('control-plane', `ctr -n k8s.io images ${words}`);
    await Promise.all([
      cluster().inPod('diary', 'echo before >/data/page'),
      images('tag localhost/slipway/busybox:1 localhost/mine:1'),
      write('whole', 'before'),
    ]);
    expect(await snapshot('save', 'whole')).toMatchObject({ kind: 'cluster' });

    await cluster().inPod('diary', 'echo after >/data/page; touch /data/later');
    await Promise.all([images('remove localhost/mine:1'), write('whole', 'after'), write('whole-later', 'after')]);
    const before = await revision();
    expect(await restore('whole')).toMatchObject({ restored: 'cluster' });

    expect([await read('whole'), await read('whole-later')]).toEqual(['before', '']);
    expect(await resumeWatch(before)).toMatchObject(toldToListAgain);
    await expect.poll(() => cluster().inPod('diary', 'ls /data; cat /data/page'), patiently).toBe('page\nbefore\n');
    expect(await images('list --quiet')).toContain('localhost/mine:1');
    await Promise.all([snapshot('delete', 'whole'), remove('pod/diary', 'pvc/diary', 'configmap/whole')]);
  });
}

/** `loseControlPlanes` destroys the disk of every control plane. */
export function lostControlPlanesSuite(user, cluster, loseControlPlanes) {
  const { snapshot, restore, write, read, revision, resumeWatch, remove } = snapshotTools(user, cluster);

  test('a snapshot in a file is restored onto new machines after every control plane was lost', async () => {
    const file = join(user.folder, `${cluster().name} backup.tar`);
    const labelled = await cluster().get('nodes', '-l', 'node-role.kubernetes.io/control-plane');
    await write('survivor', 'before');
    await snapshot('save', '--to', file);
    const before = await revision();
    await loseControlPlanes();

    const { reinstalled } = await restore('--from', file);
    expect(reinstalled).toEqual(expect.arrayContaining(labelled.items.map(({ metadata }) => metadata.name)));
    expect(await read('survivor')).toBe('before');
    expect(await resumeWatch(before)).toMatchObject(toldToListAgain);
    await cluster().apply(
      pod(
        'newcomer',
        'until nslookup kubernetes.default.svc.cluster.local; do sleep 0.3; done; echo found; exec sleep 3600',
      ),
    );
    await expect.poll(() => cluster().kubectl(['logs', 'newcomer']), patiently).toContain('found\n');
    await remove('pod/newcomer', 'configmap/survivor');
  });
}
