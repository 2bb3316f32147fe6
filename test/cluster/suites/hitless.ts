import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { patiently } from '../../support/user.ts';
import * as helpers from './upgrade.ts';

const { allPassed, expectVersions, outcomesOf } = helpers;

/** Takes a cluster with three control planes and workers from 1.33 to 1.34. */
export function hitlessSuite(cluster, user) {
  const upgrade = (...flags) => user.json(['upgrade', '--name', cluster().name, '--to', '1.34', ...flags]);
  let page;

  test('while three control planes are upgraded, no call fails and no pod restarts', async () => {
    page = await helpers.startKeeper(cluster());
    const inside = await helpers.callFromPod(cluster());
    const before = await helpers.containersOf(cluster());
    const outside = helpers.callFromOutside(cluster(), 'hitless');
    const result = await upgrade('--control-plane-only').finally(() => outside.end());

    expect(await helpers.containersOf(cluster())).toEqual(before);
    const [fromOutside, fromPod] = [await outside.end(), await inside.end()];
    console.log(
      'Calls from outside:',
      fromOutside.counts,
      'From a pod:',
      fromPod.counts,
      `In ${result.durationMs} ms.`,
    );
    expect([...fromOutside.failures, ...fromPod.failures]).toEqual([]);
    expect(Math.min(fromOutside.counts.api, fromPod.counts.api, fromPod.counts.service)).toBeGreaterThan(100);
    await helpers.expectKept(cluster(), fromOutside.writes);
    expect([result.outcome, outcomesOf(result)]).toEqual(['partial', allPassed]);
    expect(
      readFileSync(
        result.checks.files.find((file) => file.endsWith('.xml')),
        'utf8',
      ),
    ).toContain('failures="0"');
    await expectVersions(cluster(), result.to, cluster().kubernetes);
  });

  test('the nodes and add-ons follow, and a volume keeps its data', async () => {
    const staticPods = () => cluster().shell('control-plane', "pgrep -x 'etcd|kube-apiserver'");
    const before = await staticPods();
    const result = await upgrade();
    expect(await staticPods()).toBe(before);
    expect(result.stages.map(({ part }) => part)).toEqual(['nodes', 'addons']);
    expect([result.outcome, outcomesOf(result)]).toEqual(['upgraded', allPassed]);
    await expectVersions(cluster(), result.to);
    await expect.poll(() => helpers.keptPage(cluster()), patiently).toBe(page);
    expect(await user.json(['status', '--name', cluster().name])).toMatchObject({
      healthy: true,
      kubernetes: result.to,
    });
    expect(await upgrade()).toMatchObject({ outcome: 'unchanged' });
    await cluster().kubectl(['delete', 'statefulset/keeper', 'service/keeper', 'pvc/data-keeper-0']);
  });

  test('an edit of a static pod still takes effect', async () => {
    const edit = "sed -i 's/- kube-scheduler$/&\\n    - --v=1/' /etc/kubernetes/manifests/kube-scheduler.yaml";
    await cluster().shell('control-plane3', edit);
    await expect
      .poll(() => cluster().shell('control-plane3', 'pgrep -ax kube-scheduler'), patiently)
      .toContain('--v=1');
  });
}
