import { expect, test } from 'vitest';
import { apiFaults } from '../../src/operations/status.ts';

const ago = (seconds) => new Date(Date.now() - seconds * 1000).toISOString();

const restarted = (started, unready) => ({
  conditions: [{ type: 'Ready', status: 'False', lastTransitionTime: ago(unready) }],
  containerStatuses: [{ state: { running: { startedAt: ago(started) } } }],
});
const old = { creationTimestamp: ago(600) };

test.each([
  ['is new', { creationTimestamp: ago(10) }, 0],
  ['is old', old, 1],
  ['starts after a reboot', old, 0, restarted(10, 15)],
  ['fails its probe', old, 1, restarted(500, 5)],
  ['keeps starting', old, 1, restarted(10, 300)],
  ['has just been replaced', { creationTimestamp: ago(600), deletionTimestamp: ago(-25) }, 0],
  ['does not end', { creationTimestamp: ago(600), deletionTimestamp: ago(90) }, 1],
])('status of an unready system pod that %s', async (_, times, faults, status = {}) => {
  const pod = { metadata: { name: 'coredns', ...times }, status: { phase: 'Running', ...status } };
  const client = { text: async () => 'ok', json: async () => ({ items: [pod] }), close() {} };
  expect(await apiFaults(async () => client, '')).toEqual(Array(faults).fill(expect.stringContaining('coredns')));
});
