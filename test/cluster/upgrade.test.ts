import { readFileSync } from 'node:fs';
import { beforeAll, expect, test } from 'vitest';
import { newUser, patiently } from '../support/user.ts';
import * as helpers from './suites/upgrade.ts';

const { allPassed, expectVersions, outcomesOf } = helpers;
const user = newUser();
const upgrade = (...flags) => user.json(['upgrade', '--name', 'up', '--to', '1.34', ...flags]);
let cluster;
let page;

beforeAll(async () => {
  cluster = await user.create({
    name: 'up',
    kubernetes: '1.33',
    controlPlane: { count: 3 },
    pools: [{ name: 'worker', count: 2 }],
  });
  page = await helpers.startKeeper(cluster);
});

test('while three control planes are upgraded, no call fails and no pod restarts', async () => {
  const inside = await helpers.callFromPod(cluster);
  const before = await helpers.containersOf(cluster);
  const outside = helpers.callFromOutside(cluster, 'hitless');
  const result = await upgrade('--control-plane-only').finally(() => outside.end());

  expect(await helpers.containersOf(cluster)).toEqual(before);
  const [fromOutside, fromPod] = [await outside.end(), await inside.end()];
  console.log(result.durationMs, 'ms; from outside', fromOutside.counts, 'from a pod', fromPod.counts, result.checks);
  expect([...fromOutside.failures, ...fromPod.failures]).toEqual([]);
  expect(Math.min(fromOutside.counts.api, fromPod.counts.api, fromPod.counts.service)).toBeGreaterThan(100);
  await helpers.expectKept(cluster, fromOutside.writes);
  expect([result.outcome, outcomesOf(result)]).toEqual(['partial', allPassed]);
  expect(
    readFileSync(
      result.checks.files.find((file) => file.endsWith('.xml')),
      'utf8',
    ),
  ).toContain('failures="0"');
  await expectVersions(cluster, result.to, cluster.kubernetes);
});

test('the nodes and add-ons follow, and a volume keeps its data', async () => {
  const result = await upgrade();
  expect(result.stages.map(({ part }) => part)).toEqual(['nodes', 'addons']);
  expect([result.outcome, outcomesOf(result)]).toEqual(['upgraded', allPassed]);
  await expectVersions(cluster, result.to);
  await expect.poll(() => helpers.keptPage(cluster), patiently).toBe(page);
  expect(await user.json(['status', '--name', 'up'])).toMatchObject({ healthy: true, kubernetes: result.to });
  expect(await upgrade()).toMatchObject({ outcome: 'unchanged' });
});
