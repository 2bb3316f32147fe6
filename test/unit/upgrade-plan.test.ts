import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { withoutOthersFields } from '../../src/operations/change/addons.ts';
import {
  after,
  etcdObstacle,
  minorsBetween,
  planRollback,
  planUpgrade,
  versionsIn,
} from '../../src/operations/upgrade/plan.ts';

const minor = (version) => Number(version.split('.')[1]);
const at = (number) => `1.${number}.4`;
const all = (names, version) => Object.fromEntries(names.map((name) => [name, version]));
const lineupAt = (version) => ({
  controlPlanes: all(['a', 'b', 'c'], version),
  kubelets: all(['w', 'a', 'b', 'c'], version),
  addons: version,
});
const pathOf = (from, to) => [...new Set([from, ...minorsBetween(from, to).map((one) => `${one}.4`), to])];
const newest = ({ controlPlanes }) => at(Math.max(...Object.values(controlPlanes).map(minor)));
const brief = (stages) => stages.map(({ part, version }) => `${part} ${minor(version)}`);
const settings = { seed: 5, numRuns: 100 };

/** Each state that the cluster passes through, a node at a time. */
function* statesOf(start, stages) {
  let lineup = start;
  for (const stage of stages) {
    for (const nodes of stage.nodes.length > 0 ? stage.nodes.map((node) => [node]) : [[]]) {
      lineup = after(lineup, { ...stage, nodes });
      yield lineup;
    }
  }
}

/** Kubernetes' version skew policy. */
function expectWithinSkew({ controlPlanes, kubelets, addons }) {
  const servers = Object.values(controlPlanes).map(minor);
  const [low, high] = [Math.min(...servers), Math.max(...servers)];
  expect(high - low).toBeLessThanOrEqual(1);
  for (const version of [...Object.values(kubelets), addons]) {
    expect(minor(version)).toBeLessThanOrEqual(low);
    expect(minor(version)).toBeGreaterThanOrEqual(high - 3);
  }
}

const lag = fc.integer({ min: 0, max: 3 });
const scenarios = fc
  .record({ from: fc.integer({ min: 29, max: 36 }), hops: fc.nat(8), lags: fc.tuple(lag, lag, lag, lag, lag) })
  .map(({ from, hops, lags: [addons, ...lags] }) => ({
    start: {
      controlPlanes: all(['a', 'b', 'c'], at(from)),
      kubelets: Object.fromEntries(['w', 'a', 'b', 'c'].map((name, index) => [name, at(from - lags[index])])),
      addons: at(from - addons),
    },
    to: at(from + hops),
  }));
const plan = (start, to, movable = Object.keys(start.kubelets)) =>
  planUpgrade(start, pathOf(newest(start), to), movable);

describe('an upgrade', () => {
  test('from 1.29 to 1.34 drains each node twice', () => {
    expect(brief(plan(lineupAt(at(29)), at(34)))).toEqual([
      ...['control-plane 30', 'control-plane 31', 'control-plane 32', 'nodes 32', 'addons 32'],
      ...['control-plane 33', 'control-plane 34', 'nodes 34', 'addons 34'],
    ]);
  });

  test('never leaves the skew rules, and ends on the target', () => {
    fc.assert(
      fc.property(scenarios, ({ start, to }) => {
        const states = [start, ...statesOf(start, plan(start, to))];
        states.forEach(expectWithinSkew);
        expect([...new Set(versionsIn(states.at(-1)))]).toEqual([to]);
      }),
      settings,
    );
  });

  test('that is cut short anywhere and planned again does the same', () => {
    fc.assert(
      fc.property(scenarios, fc.nat(), ({ start, to }, cut) => {
        const states = [start, ...statesOf(start, plan(start, to))];
        const reached = states[cut % states.length];
        const rest = [reached, ...statesOf(reached, plan(reached, to))];
        rest.forEach(expectWithinSkew);
        expect(rest.at(-1)).toEqual(states.at(-1));
      }),
      settings,
    );
  });

  test('of some nodes moves no other, and is refused just when one would fall too far behind', () => {
    fc.assert(
      fc.property(scenarios, fc.subarray(['w', 'a', 'b', 'c']), ({ start, to }, movable) => {
        const left = Object.entries(start.kubelets).filter(([name]) => !movable.includes(name));
        if (left.some(([, version]) => minor(to) - minor(version) > 3))
          return void expect(() => plan(start, to, movable)).toThrow(/more than 3 minors behind/);
        const states = [start, ...statesOf(start, plan(start, to, movable))];
        states.forEach(expectWithinSkew);
        expect(states.at(-1).kubelets).toEqual({ ...all(movable, to), ...Object.fromEntries(left) });
      }),
      settings,
    );
  });

  test('of the control plane alone leaves the add-ons', () => {
    expect(brief(plan(lineupAt(at(33)), at(34), []))).toEqual(['control-plane 34']);
  });

  test('to a patch release is one hop', () => {
    const stages = planUpgrade(lineupAt('1.34.0'), ['1.34.0', '1.34.3'], ['w']);
    expect(stages.map(({ part, nodes }) => `${part} ${nodes}`)).toEqual(['control-plane a,b,c', 'nodes w']);
  });
});

describe('a rollback', () => {
  test('from anywhere ends where the upgrade began, with no kubelet newer than an API server on the way', () => {
    fc.assert(
      fc.property(scenarios, fc.nat(), ({ start, to }, cut) => {
        const states = [start, ...statesOf(start, plan(start, to))];
        const reached = states[cut % states.length];
        const back = [reached, ...statesOf(reached, planRollback(reached, start))];
        for (const { controlPlanes, kubelets } of back)
          expect(Math.max(...Object.values(kubelets).map(minor))).toBeLessThanOrEqual(
            Math.min(...Object.values(controlPlanes).map(minor)),
          );
        expect(back.at(-1)).toEqual(start);
      }),
      settings,
    );
  });

  test('of the nodes alone keeps to the skew rules', () => {
    expect(brief(planRollback(lineupAt(at(34)), lineupAt(at(31)), { nodesOnly: true }))).toEqual([
      'nodes 31',
      'addons 31',
    ]);
    expect(() => planRollback(lineupAt(at(34)), lineupAt(at(30)), { nodesOnly: true })).toThrow(/3 minors behind/);
  });
});

test.each([
  ['3.5.16', '3.5.26', undefined],
  ['3.5.26', '3.6.5', undefined],
  ['3.5.21', '3.6.5', '3.6 may follow only 3.5.26 or later'],
  ['3.5.26', '3.7.0', 'it moves one minor at a time'],
])('etcd from %s to %s: %s', (from, to, obstacle) => {
  expect(etcdObstacle(from, to)).toBe(obstacle);
});

test("an add-on keeps the values that others have set, but gets slipway's images", () => {
  const containers = [{ name: 'coredns', image: 'new' }];
  const object = { data: { Corefile: 'ours', other: 'ours' }, spec: { replicas: 1, containers } };
  const managedFields = [
    { manager: 'slipway', fieldsV1: { 'f:data': { 'f:other': {} } } },
    {
      manager: 'kubectl-edit',
      fieldsV1: { 'f:data': { 'f:Corefile': {} }, 'f:spec': { 'f:containers': { 'k:{}': {} } } },
    },
    { manager: 'autoscaler', fieldsV1: { 'f:spec': { 'f:replicas': {} } } },
  ];
  expect(withoutOthersFields(object, { metadata: { managedFields } })).toEqual({
    data: { other: 'ours' },
    spec: { containers },
  });
});
