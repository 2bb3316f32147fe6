import { readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { contentsOf } from '../../src/release/cache-contents.ts';
import * as helpers from '../cluster/suites/upgrade.ts';
import { cacheFolder, fetched } from '../support/cache.ts';
import { startUntil } from '../support/interruptions/until.ts';
import { idle, newUser, patiently, run } from '../support/user.ts';

const { allPassed, expectVersions, keptPage, outcomesOf } = helpers;
const [old, target] = await fetched('1.33', '1.34');
const user = newUser();
const select = ['--name', 'faults'];
const upgrade = ['upgrade', ...select, '--to', '1.34'];
const rollback = ['rollback', ...select];
let cluster;
let page;

beforeAll(async () => {
  cluster = await user.create({ name: 'faults', kubernetes: '1.33', pools: [{ name: 'worker' }] });
  page = await helpers.startKeeper(cluster);
});

async function expectSoundAt(...versions) {
  await expectVersions(cluster, ...versions);
  await expect.poll(() => keptPage(cluster), patiently).toBe(page);
  expect(await user.json(['status', ...select])).toMatchObject({ healthy: true, kubernetes: versions[0] });
}

describe('refusals', () => {
  test.each([
    [['upgrade', '--to', '1.32'], 2, 'downgrade'],
    [['upgrade', '--to', 'latest'], 2, 'invalid-option'],
    [['upgrade', '--to', '1.34', '--pool', 'nope'], 2, 'pool-not-found'],
    [['upgrade', '--to', '1.34', '--node', 'nope'], 2, 'node-not-found'],
    [['rollback'], 1, 'nothing-to-roll-back'],
  ])('%j exits %i', async (args, code, word) => {
    expect(await user.attempt([...args, ...select])).toMatchObject({
      code,
      stderr: expect.stringContaining(`[${word}]`),
    });
  });

  test('a pod that nothing would make again is named before anything changes', async () => {
    await cluster.startPod('bare', idle);
    const { code, stderr } = await user.attempt(upgrade);
    expect([code, stderr]).toEqual([7, expect.stringContaining('default/bare')]);
    await cluster.kubectl(['delete', 'pod/bare']);
    expect(await user.json([...upgrade, '--dry-run'])).toMatchObject({ outcome: 'planned', from: old, to: target });
    await expectSoundAt(old);
  });
});

describe('a broken target', () => {
  /** A sound cache, in which one of the target's programs was broken when it was fetched. */
  async function cacheWith(program, script) {
    const cache = join(user.folder, 'cache');
    const architecture = process.arch;
    rmSync(cache, { recursive: true, force: true });
    await run(['mkdir', '-p', join(cache, architecture)]);
    for (const entry of readdirSync(join(cacheFolder, architecture))) {
      const [from, to] = [cacheFolder, cache].map((root) => join(root, architecture, entry));
      if (entry === `kubernetes-${target}`) await run(['cp', '-a', '--link', from, to]);
      else symlinkSync(from, to);
    }
    const [root, record] = ['root', 'entry.json'].map((name) =>
      join(cache, architecture, `kubernetes-${target}`, name),
    );
    const file = join(root, 'bin', program);
    const recorded = JSON.parse(readFileSync(record, 'utf8'));
    // Both are hard links into the real cache.
    for (const path of [file, record]) rmSync(path);
    writeFileSync(file, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
    writeFileSync(
      record,
      JSON.stringify({ ...recorded, contents: await contentsOf(root, AbortSignal.timeout(60_000)) }),
    );
    return { env: { SLIPWAY_CACHE: cache } };
  }
  const crashes = '[ "$1" = --version ] || { echo "broken on purpose" >&2; exit 1; }';

  test('that does not even start is found while staging', async () => {
    const { code, stderr } = await user.attempt(upgrade, await cacheWith('kube-scheduler', 'exit 1'));
    expect([code, stderr]).toEqual([6, expect.stringContaining('kube-scheduler does not run')]);
    await expectSoundAt(old);
  });

  test('API server is put back', async () => {
    const { code, stderr } = await user.attempt(
      [...upgrade, '--no-checks'],
      await cacheWith('kube-apiserver', crashes),
    );
    expect([code, stderr]).toEqual([7, expect.stringMatching(/broken on purpose.*put the control plane on \S+ back/s)]);
    await expectSoundAt(old);
    expect((await user.attempt(rollback)).stderr).toContain('nothing-to-roll-back');
  });
});

describe('with one control plane', () => {
  test('workloads are unharmed and the gap is reported; going back needs --restore-data, which names what is lost', async () => {
    const inside = await helpers.callFromPod(cluster);
    const before = await helpers.containersOf(cluster);
    const result = await user.json([...upgrade, '--control-plane-only']);
    expect(await helpers.containersOf(cluster)).toEqual(before);
    expect((await inside.end()).failures.filter(({ failed }) => failed === 'service')).toEqual([]);
    expect(outcomesOf(result)).toEqual(allPassed);
    console.log(result.checks.checks[0]);
    expect(result.checks.checks[0].measures.longestGapMs).toBeGreaterThan(0);
    await expectSoundAt(target, old);

    await cluster.kubectl(['create', 'configmap', 'after-upgrade']);
    const refused = await user.attempt(rollback);
    expect([refused.code, refused.stderr]).toEqual([2, expect.stringContaining('configmaps/default/after-upgrade')]);
    await user.run([...rollback, '--restore-data']);
    await expectSoundAt(old);
    await expect(cluster.get('configmap/after-upgrade')).rejects.toThrow('NotFound');
    await cluster.kubectl(['delete', 'pod/caller', 'rolebinding/caller']);
  });

  test("killing the Job's pod fails the upgrade with 7", async () => {
    const { ended } = await startUntil(user, [...upgrade, '--control-plane-only'], /Move the control plane/);
    await cluster.shell('worker', "pkill -KILL -f '[/]slipway/phase'");
    const { code, stdout } = await ended;
    expect([code, stdout]).toEqual([7, expect.stringMatching(/^job +FAILED/m)]);
    await user.run([...rollback, '--restore-data']);
    await expectSoundAt(old);
  });
});

describe('killed', () => {
  test('in each phase, it ends on the target with every acknowledged write', { timeout: 900_000 }, async () => {
    const outside = helpers.callFromOutside(cluster, 'killed');
    const phases = [
      /Put the programs/,
      /Save etcd/,
      /Set up the workload checks/,
      /stopping the static pods/,
      /stopping the static pods.*control-plane-ready/s,
      /Move the kubelet of faults-worker/,
      /faults-control-plane to be Ready|kubelet of faults-control-plane.*\n.*\n/,
      /Move the add-ons/,
      /Tell the cluster its version/,
    ];
    try {
      for (const phase of phases) {
        const { child, ended } = await startUntil(user, [...upgrade, '-v'], phase);
        await new Promise((resolve) => setTimeout(resolve, 200));
        child.kill('SIGKILL');
        await ended;
      }
      expect(await user.json(upgrade)).toMatchObject({ to: target });
    } finally {
      await outside.end();
    }
    await expectSoundAt(target);
    await helpers.expectKept(cluster, (await outside.end()).writes);
    await expect
      .poll(() => cluster.kubectl(['get', 'namespaces', '-o', 'name']), patiently)
      .not.toContain('slipway-check');
  });

  test('its nodes go back with the data kept, and forward with a pause; then all of it goes back', {
    timeout: 600_000,
  }, async () => {
    await cluster.kubectl(['create', 'configmap', 'kept']);
    expect(outcomesOf(await user.json([...rollback, '--nodes-only']))).toEqual(allPassed);
    await expectSoundAt(target, old);
    await cluster.get('configmap/kept');

    const pausing = [...upgrade, '--no-checks', '--pause-after-first'];
    expect(await user.json(pausing)).toMatchObject({ outcome: 'paused' });
    expect((await helpers.versionsOf(cluster)).kubelets).toBe(`${old},${target}`);
    expect(await user.json(pausing)).toMatchObject({ outcome: 'upgraded' });
    expect(await user.json([...rollback, '--no-checks'])).toMatchObject({ restored: null });
    await user.run([...rollback, '--restore-data']);
    await expectSoundAt(old);
    expect(await user.json(['check', ...select])).toMatchObject({ passed: true });
  });
});
