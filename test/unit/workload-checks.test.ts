import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { ApiError } from '../../src/kube/client.ts';
import { parseTally, Tallies } from '../../src/operations/checks/built-in/tally.ts';
import { chooseChecks } from '../../src/operations/checks/choose.ts';
import { underChecks } from '../../src/operations/checks/guard.ts';
import { harmDone } from '../../src/operations/checks/hitless.ts';
import { junitOf } from '../../src/operations/checks/report.ts';
import { useScratch } from './spec-helpers.ts';

const scratch = useScratch();

/** An API with so many control planes and no node that takes pods, which keeps only ConfigMaps. */
function changeOn(controlPlanes, { timeoutMs = 5000, signal = undefined } = {}) {
  const labels = { 'node-role.kubernetes.io/control-plane': '' };
  const api = { isDown: false, maps: new Map(), deleted: [] };
  const answer = (method, path, { body } = {}) => {
    if (api.isDown) throw new ApiError(0, 'connection refused', path);
    const name = body?.metadata?.name ?? path.split('/').at(-1);
    if (method === 'DELETE') return api.deleted.push(path);
    if (path === '/api/v1/nodes') return { items: Array(controlPlanes).fill({ metadata: { labels } }) };
    if (path.includes('Selector=metadata.name')) return { items: [{}] };
    if (path.startsWith('/api/v1/namespaces?')) return { items: [{ metadata: { name: 'left-over' } }] };
    if (!path.includes('/configmaps')) return { items: [] };
    if (body) api.maps.set(name, { metadata: { name }, data: { ...api.maps.get(name)?.data, ...body.data } });
    return api.maps.get(name) ?? { items: [...api.maps.values()] };
  };
  const client = { json: async (...args) => answer(...args), text: async (...args) => answer(...args) };
  const cluster = {
    record: { name: 'demo', spec: { controlPlane: {}, pools: [], networking: { apiServer: {} } } },
    folder: { pathOf: (entry) => scratch.path(entry) },
  };
  const run = async (scope, options, work) => {
    let report;
    const change = { cluster, client, context: { emit: () => {}, timeoutMs, signal } };
    const onReport = (given) => {
      report = given;
    };
    const error = await underChecks(change, scope, { ...options, onReport }, work).then(
      () => undefined,
      (thrown) => thrown,
    );
    return { error, report, checks: Object.fromEntries((report?.checks ?? []).map((one) => [one.name, one])) };
  };
  const outage = async () => {
    api.isDown = true;
    await sleep(250);
    api.isDown = false;
  };
  return { api, run, outage };
}

describe("the API's check", () => {
  test.each([
    [3, 'control-plane', 'failed'],
    [1, 'control-plane', 'passed'],
    [3, 'node', 'passed'],
  ])('with %i control planes, an outage in a %s phase leaves it %s', async (count, scope, outcome) => {
    const { run, outage } = changeOn(count);
    const { error, checks } = await run(scope, {}, outage);
    expect([checks.api.outcome, error?.exitCode]).toEqual([outcome, outcome === 'failed' ? 7 : undefined]);
    expect(checks.api.measures.failed).toBeGreaterThan(0);
    expect(checks.api.measures.longestGapMs).toBeGreaterThan(0);
  });

  test('fails when an acknowledged write is gone', async () => {
    const { api, run } = changeOn(1);
    const { checks } = await run('node', {}, async (guard) => {
      await guard.require();
      for (const map of api.maps.values()) map.data = {};
    });
    expect(checks.api).toMatchObject({ outcome: 'failed', message: expect.stringContaining('acknowledged') });
  });

  test('is the only one that runs where no node takes pods, and the others say why', async () => {
    const { report, checks } = await changeOn(1).run('cluster', {}, async () => {});
    expect(report.passed).toBe(true);
    expect(checks).toMatchObject({
      service: { outcome: 'skipped', message: 'The cluster has no kube-proxy.' },
      dns: { outcome: 'skipped', message: 'The cluster has no DNS server.' },
      volume: { outcome: 'skipped', message: 'The cluster has no default storage class.' },
      job: { outcome: 'skipped', message: expect.stringContaining('No node takes pods') },
    });
  });
});

describe("a user's check", () => {
  const only = (...checks) => ({ checks, skipChecks: ['api'] });

  test('is called in order, and knows the phase', async () => {
    const calls = [];
    const methods = ['setUp', 'enter', 'probe', 'verify', 'tearDown'].map((name) => [
      name,
      async ({ phase }) => calls.push(`${name} ${phase}`),
    ]);
    const check = { name: 'mine', ...Object.fromEntries(methods) };
    await changeOn(1).run('cluster', only(check), (guard) => guard.enter('control-plane'));
    expect(calls).toEqual([
      ...['setUp node', 'enter node', 'probe node'],
      ...['enter control-plane', 'probe control-plane', 'verify control-plane', 'tearDown control-plane'],
    ]);
  });

  test('that cannot be set up keeps the change from beginning', async () => {
    const check = { name: 'mine', setUp: () => Promise.reject(new Error('no database')) };
    const { error } = await changeOn(1).run('node', only(check), () => expect.unreachable());
    expect(error).toMatchObject({ exitCode: 7, message: 'The check "mine" failed: no database' });
  });

  test('whose watcher fails stops the roll', async () => {
    const check = { name: 'mine', watch: () => Promise.reject(new Error('too slow')) };
    const { error } = await changeOn(1).run('node', only(check), (guard) => guard.require().then(expect.unreachable));
    expect(error.message).toContain('too slow');
  });

  test('that never returns fails when its time is up', async () => {
    const check = { name: 'mine', verify: () => new Promise(() => {}) };
    const { checks } = await changeOn(1, { timeoutMs: 300 }).run('node', only(check), async () => {});
    expect(checks.mine).toMatchObject({ outcome: 'failed', message: expect.stringContaining('Timed out') });
  });

  test('is torn down and reported as unfinished after an interrupt', async () => {
    const stop = new AbortController();
    let isTornDown = false;
    const check = {
      name: 'mine',
      watch: ({ signal }) => sleep(60_000, undefined, { signal }),
      probe: async () => stop.abort(),
      tearDown: async () => {
        isTornDown = true;
      },
    };
    const { api, run } = changeOn(1, { signal: stop.signal });
    const { error, report, checks } = await run('node', only(check), (guard) => guard.require());
    expect([error.exitCode, checks.mine.outcome, isTornDown]).toEqual([8, 'unfinished', true]);
    expect(api.deleted).toContainEqual(expect.stringMatching(/slipway-check-mine-\w+$/));
    expect(JSON.parse(readFileSync(report.files[0], 'utf8'))).toMatchObject({ format: 1, passed: false });
  });
});

test("with no checks, a killed run's namespaces are still removed, and nothing is written", async () => {
  const { api, run } = changeOn(1);
  const { report } = await run('node', { checks: false }, (guard) => guard.require());
  expect(report).toMatchObject({ passed: true, checks: [], files: [] });
  expect(api.deleted).toContain('/api/v1/namespaces/left-over');
});

describe('options', () => {
  const job = (metadata = '{ name: mine }') =>
    `apiVersion: batch/v1\nkind: Job\nmetadata: ${metadata}\nspec: { template: { spec: { containers: [{}] } } }\n`;

  test.each([
    ['', null, 'no Job'],
    ['a: [', 1, ''],
    [job('{ name: mine, namespace: shop }'), 3, 'a namespace of its own'],
    [job('{ name: My.Check }'), 3, 'cannot name a check'],
    [`${job()}---\n${job('{ name: other }')}`, 7, 'one Job'],
    [`${job()}---\napiVersion: v1\nkind: Pod\nmetadata: { name: bare }`, 7, 'cannot have a "Pod"'],
    [job().replace('batch/v1', 'batch/v1beta1'), 1, 'batch/v1'],
    [job().replace('[{}]', 'none'), 4, 'containers'],
  ])('a bad manifest is refused with its place: %j', async (text, line, words) => {
    await scratch.write(text, 'check.yaml');
    const file = scratch.path('check.yaml');
    await expect(chooseChecks({ checks: [file] })).rejects.toMatchObject({
      exitCode: 3,
      problems: [{ file, line, message: expect.stringContaining(words) }],
    });
  });

  test('unknown and doubled names, and a report folder that is a file, are wrong usage', async () => {
    await expect(chooseChecks({ skipChecks: ['volme'] })).rejects.toMatchObject({ hint: 'Did you mean "volume"?' });
    await expect(chooseChecks({ checks: [{ name: 'dns' }] })).rejects.toMatchObject({ exitCode: 2 });
    await scratch.write('', 'file');
    const { error } = await changeOn(1).run('node', { reportDir: scratch.path('file') }, () => expect.unreachable());
    expect(error.code).toBe('write-failed');
  });
});

describe('a control-plane phase', () => {
  const pod = (uid, phase = 'Running', restartCount = 0, metadata = {}) => ({
    metadata: { uid, name: uid, ...metadata },
    status: { phase, containerStatuses: [{ restartCount }] },
  });
  const going = { deletionTimestamp: 'now' };

  test.each([
    [[pod('a')], [], 'was deleted'],
    [[pod('a')], [pod('a', 'Running', 0, going)], 'was deleted'],
    [[pod('a', 'Running', 1)], [pod('a', 'Running', 2)], 'restarted'],
    [[], [pod('new', 'Failed')], 'failed'],
  ])('does harm: %#', (before, now, words) => expect(harmDone(before, now)).toContain(words));

  test('is not blamed for what came before it, or for a pod that has done its work', () => {
    const before = [pod('a', 'Running', 1), pod('b', 'Failed'), pod('c', 'Running', 0, going), pod('d')];
    expect(harmDone(before, [pod('a', 'Running', 1), pod('b', 'Failed'), pod('d', 'Succeeded')])).toBeUndefined();
  });
});

describe('tallies', () => {
  test('come to the same in whatever order logs and last words arrive', () => {
    const lines = [
      ['a', 'tally 10 1 0 300 0 refused'],
      ['a', 'tally 30 3 900 300 0 timed out'],
      ['b', 'tally 2 2 0 1200 55 refused'],
      ['b', 'tally 9 2 0 1500 0 refused'],
    ];
    const inAnyOrder = (order) => {
      const tallies = new Tallies();
      tallies.add('a', parseTally('tally 5 1 0 300 0 refused'));
      tallies.startCounting();
      for (const [container, line] of order) tallies.add(container, parseTally(line));
      expect(tallies.total).toEqual({ requests: 34, failed: 4, longestGapMs: 1500 });
    };
    fc.assert(fc.property(fc.shuffledSubarray(lines, { minLength: 4 }), inAnyOrder), { seed: 1, numRuns: 30 });
  });
});

test('no message can break the JUnit file', () => {
  const marks = (message) => {
    const checks = [{ name: 'mine', outcome: 'failed', message, durationMs: 1 }];
    const xml = junitOf({ checks, scope: 'node', startedAt: '2030-01-01T00:00:00.000Z' }, 'demo');
    return xml.replace(/&#\d+;/g, '').match(/[<>&"\p{Cc}\p{Cs}]/gu);
  };
  const text = fc.string({ unit: fc.constantFrom(...'<>&"\0\n\x1b]a', '\ud800') });
  fc.assert(
    fc.property(text, (message) => void expect(marks(message)).toEqual(marks(''))),
    { seed: 1, numRuns: 50 },
  );
});
