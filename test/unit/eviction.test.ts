import { expect, test } from 'vitest';
import { mustLeave, whyNeverEvicted } from '../../src/kube/eviction.ts';

const pod = (metadata = {}, phase = 'Running') => ({
  metadata: { name: 'web', namespace: 'shop', labels: { app: 'web' }, ...metadata },
  status: { phase, conditions: [{ type: 'Ready', status: 'True' }] },
});
const budget = (spec, desiredHealthy, expectedPods, metadata = {}) => ({
  metadata: { name: 'guard', namespace: 'shop', ...metadata },
  spec: { selector: { matchLabels: { app: 'web' } }, ...spec },
  status: { desiredHealthy, expectedPods },
});

test.each([
  ['a running pod', pod(), true],
  ['one that is ending', pod({ deletionTimestamp: 'now', deletionGracePeriodSeconds: 30 }, 'Failed'), true],
  ['one that only a finalizer holds', pod({ deletionTimestamp: 'now', deletionGracePeriodSeconds: 0 }), false],
  ['a finished one', pod({}, 'Succeeded'), false],
  ["a DaemonSet's", pod({ ownerReferences: [{ kind: 'DaemonSet', controller: true }] }), false],
  ['a static one', pod({ annotations: { 'kubernetes.io/config.mirror': 'abc' } }), false],
])('whether a drain waits for %s', (_, one, expected) => expect(mustLeave(one)).toBe(expected));

test.each([
  [[budget({ maxUnavailable: 0 })], 'every one'],
  [[budget({ minAvailable: '100%' })], 'every one'],
  [[budget({ minAvailable: '90%' }, 2, 2)], 'every one'],
  [[budget({}, 1, 2), budget({}, 1, 2, { name: 'second' })], 'shop/guard, shop/second'],
])('a budget that never lets a pod go is found: %#', (budgets, words) => {
  expect(whyNeverEvicted(pod(), budgets, false)).toContain(words);
});

test('a budget with room to spare blocks only where there is no other node', () => {
  const roomy = [budget({ minAvailable: 1 }, 1, 2)];
  expect(whyNeverEvicted(pod(), roomy, false)).toBeUndefined();
  expect(whyNeverEvicted(pod(), roomy, true)).toContain('no other node');
});

test("another namespace's budget, or one with no selector, covers nothing", () => {
  const others = [budget({ maxUnavailable: 0 }, 1, 1, { namespace: 'else' }), budget({ selector: null }, 1, 1)];
  expect(whyNeverEvicted(pod(), others, true)).toBeUndefined();
});
