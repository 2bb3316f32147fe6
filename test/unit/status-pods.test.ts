import { expect, test } from 'vitest';
import { apiFaults } from '../../src/operations/status.ts';

const ago = (seconds) => new Date(Date.now() - seconds * 1000).toISOString();

test.each([
  ['is new', { creationTimestamp: ago(10) }, 0],
  ['is old', { creationTimestamp: ago(600) }, 1],
  ['has just been replaced', { creationTimestamp: ago(600), deletionTimestamp: ago(-25) }, 0],
  ['does not end', { creationTimestamp: ago(600), deletionTimestamp: ago(90) }, 1],
])('status of an unready system pod that %s', async (_, times, faults) => {
  const pod = { metadata: { name: 'coredns', ...times }, status: { phase: 'Running' } };
  const client = { text: async () => 'ok', json: async () => ({ items: [pod] }), close() {} };
  expect(await apiFaults(async () => client, '')).toEqual(Array(faults).fill(expect.stringContaining('coredns')));
});
