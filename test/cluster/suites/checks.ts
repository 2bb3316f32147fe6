import { setMaxListeners } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { stringify } from 'yaml';
import { quietTask } from '../../../src/base/events.ts';
import { drain, requireDrainable, whileDrained } from '../../../src/operations/change/drain.ts';
import { underChecks } from '../../../src/operations/checks/guard.ts';
import { StoredCluster } from '../../../src/operations/stored-cluster.ts';
import { busybox, patiently, pod } from '../../support/user.ts';

vi.mock('../../../src/base/resources.ts', () => {
  const resourcePath = (name) => join(import.meta.dirname, '../../../dist/resources', name);
  return { resourcePath, readResource: async (name) => readFileSync(resourcePath(name), 'utf8') };
});

const leavesAtOnce = 'trap exit TERM; sleep 3600 & wait';

/**
 * Drains and workload checks around changes that the tests make themselves, so that they can do harm at a chosen time.
 * For a local cluster of one control plane and at least one worker.
 */
export function checksSuite(current, user) {
  let change;
  let nodes;
  const task = quietTask();
  // As a step's has.
  setMaxListeners(0, task.signal);
  const byName = ({ checks }) => Object.fromEntries(checks.map((check) => [check.name, check]));
  const isCordoned = async (node) => (await current().get('node', node)).spec.unschedulable === true;
  const podOf = async (name) =>
    (await current().get('pods', '-A', '-l', `slipway/check=${name}`)).items.find(
      ({ metadata }) => !metadata.deletionTimestamp,
    );

  beforeAll(async () => {
    const cluster = await StoredCluster.open({ dir: current().dir, env: user.env });
    change = { cluster, client: await cluster.connect(), context: { emit: () => {}, timeoutMs: 60_000 } };
    nodes = (await current().get('nodes')).items.map(({ metadata }) => metadata.name);
  });
  afterAll(() => change.client.close());

  describe('workload checks', () => {
    test("pass through a restart of the API server and a drain of each node, with the user's own", async () => {
      const file = join(user.folder, 'own-check.yaml');
      const script = `trap 'exit 1' TERM; until grep -q done /slipway/phase; do sleep 0.5; done; [ $SLIPWAY_SCOPE = cluster ]`;
      const containers = [{ name: 'main', image: busybox, command: ['sh', '-c', script] }];
      const job = { apiVersion: 'batch/v1', kind: 'Job', metadata: { name: 'own-job' } };
      writeFileSync(file, stringify({ ...job, spec: { template: { spec: { containers } } } }));
      const phases = [];
      const fromLibrary = {
        name: 'own-code',
        setUp: ({ kubectl }) => kubectl(['create', 'configmap', 'mine', '--from-literal=kept=yes']),
        enter: async ({ phase }) => phases.push(phase),
        verify: async ({ kubectl, note }) => note(await kubectl(['get', 'cm/mine', '-o=jsonpath={.data.kept}'])),
      };

      const report = await underChecks(change, 'cluster', { checks: [file, fromLibrary] }, async (guard) => {
        await guard.enter('control-plane');
        await current().shell(nodes[0], 'pkill -KILL -x kube-apiserver');
        await guard.require();
        await guard.enter('node');
        for (const node of nodes) {
          await whileDrained(change, node, {}, task, async () => expect(await isCordoned(node)).toBe(true));
          await guard.require();
        }
      });

      const checks = byName(report);
      expect(report.checks.map(({ outcome }) => outcome)).toEqual(Array(7).fill('passed'));
      expect(checks.api.measures).toMatchObject({ lost: 0 });
      expect(checks.api.measures.longestGapMs).toBeGreaterThan(0);
      expect(checks.service.measures.requests).toBeGreaterThan(0);
      expect(checks.volume.measures.pods).toBe(2);
      expect(checks['own-job'].message).toContain('outlasted');
      expect([checks['own-code'].message, phases]).toEqual(['yes', ['node', 'control-plane', 'node']]);
      expect(JSON.parse(readFileSync(report.files[0], 'utf8'))).toMatchObject({ passed: true, scope: 'cluster' });
    });

    test('fail, each for its own harm, in a control-plane phase', async () => {
      let report;
      const options = { onReport: (given) => (report = given), reportDir: join(user.folder, 'reports') };
      const harm = async (guard) => {
        const [job, web, volume] = await Promise.all(['job', 'web', 'volume'].map(podOf));
        const kubectl = ({ metadata }, ...args) => current().kubectl(['-n', metadata.namespace, ...args]);
        await kubectl(web, 'patch', 'service/web', '-p', '{"spec":{"selector":{"slipway/check":"nobody"}}}');
        await kubectl(volume, 'exec', volume.metadata.name, '--', 'rm', '/data/token');
        await kubectl(job, 'delete', 'pod', job.metadata.name);
        await kubectl(web, 'patch', 'service/web', '-p', '{"spec":{"selector":{"slipway/check":"web"}}}');
        await guard.require();
        expect.unreachable('the roll goes on');
      };
      await expect(underChecks(change, 'control-plane', options, harm)).rejects.toMatchObject({ exitCode: 7 });
      expect(byName(report)).toMatchObject({
        api: { outcome: 'unfinished' },
        dns: { outcome: 'unfinished' },
        service: { outcome: 'failed', message: expect.stringContaining('of the requests failed') },
        volume: { outcome: 'failed', message: expect.stringContaining('data gone') },
        job: { outcome: 'failed', message: expect.stringContaining('was deleted') },
      });
      expect(readFileSync(report.files[1], 'utf8')).toContain('failures="3"');
    });

    test('keep the failures that an evicted pod saw, which in a node phase are only reported', async () => {
      const report = await underChecks(change, 'node', { skipChecks: ['api', 'dns', 'volume', 'job'] }, async () => {
        const kubectl = async (...args) => current().kubectl(['-n', (await podOf('web')).metadata.namespace, ...args]);
        await kubectl('patch', 'service/web', '-p', '{"spec":{"selector":{"slipway/check":"nobody"}}}');
        await expect.poll(() => kubectl('logs', 'deployment/service', '--tail=1'), patiently).toContain('refused');
        await kubectl('patch', 'service/web', '-p', '{"spec":{"selector":{"slipway/check":"web"}}}');
        await kubectl('delete', 'pods', '-l', 'slipway/check=service');
      });
      expect(byName(report)).toMatchObject({ api: { outcome: 'skipped' }, service: { outcome: 'passed' } });
      expect(byName(report).service.measures.failed).toBeGreaterThan(0);
    });
  });

  describe('a drain', () => {
    const budget = (spec) => ({
      apiVersion: 'policy/v1',
      kind: 'PodDisruptionBudget',
      metadata: { name: 'guarded' },
      spec: { selector: { matchLabels: { app: 'guarded' } }, ...spec },
    });

    test('names the pod that nothing would make again, and the budget that holds one', async () => {
      const node = nodes.at(-1);
      await current().apply(budget({ minAvailable: 1 }));
      await current().startPod('guarded', leavesAtOnce, { nodeName: node });
      try {
        await expect(requireDrainable(change, nodes, {}, task)).rejects.toThrow(`default/guarded on ${node}`);
        const forced = () => requireDrainable(change, nodes, { force: true }, task);
        await expect(forced()).rejects.toThrow('budget default/guarded needs every one of its pods');
        await expect(drain(change, node, { force: true, drainTimeoutMs: 500 }, task)).rejects.toMatchObject({
          exitCode: 7,
          message: expect.stringContaining(
            'pod default/guarded, held by budget default/guarded (needs 1 healthy, has 1)',
          ),
        });
        expect(await isCordoned(node)).toBe(false);

        // With a twin elsewhere, the budget lets it go.
        const twin = pod('twin', leavesAtOnce, { nodeName: nodes[0] });
        await current().apply({ ...twin, metadata: { name: 'twin', labels: { app: 'guarded' } } });
        await drain(change, node, { force: true }, task);
        expect(await isCordoned(node)).toBe(true);
        // As after a kill, the next run lifts that cordon.
        await whileDrained(change, node, {}, task, async () => {});
        expect(await isCordoned(node)).toBe(false);
      } finally {
        await current().kubectl(['delete', 'pdb/guarded', 'pod/guarded', 'pod/twin', '--ignore-not-found']);
      }
    });

    test("leaves the user's cordon, and lifts its own when the work fails", async () => {
      const node = nodes.at(-1);
      await current().kubectl(['cordon', node]);
      await whileDrained(change, node, {}, task, async () => {});
      expect(await isCordoned(node)).toBe(true);
      await current().kubectl(['uncordon', node]);
      await expect(whileDrained(change, node, {}, task, () => Promise.reject(new Error('no')))).rejects.toThrow('no');
      expect(await isCordoned(node)).toBe(false);
    });
  });
}
