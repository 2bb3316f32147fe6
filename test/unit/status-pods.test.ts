import { Readable } from 'node:stream';
import { expect, test } from 'vitest';
import { apiFaults } from '../../src/operations/api-faults.ts';

const ago = (seconds) => new Date(Date.now() - seconds * 1000).toISOString();

const restarted = (started, unready) => ({
  conditions: [{ type: 'Ready', status: 'False', lastTransitionTime: ago(unready) }],
  containerStatuses: [{ state: { running: { startedAt: ago(started) } } }],
});
const old = { creationTimestamp: ago(600) };

function faultsWith(pod, apiAge = 3600) {
  const metrics = Readable.from([`process_start_time_seconds ${Date.now() / 1000 - apiAge}\n`]);
  const client = {
    text: async () => 'ok',
    json: async () => ({ items: [pod] }),
    open: async () => Object.assign(metrics, { headers: { date: new Date().toUTCString() } }),
    close() {},
  };
  return apiFaults(async () => client, '');
}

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
  expect(await faultsWith(pod)).toEqual(Array(faults).fill(expect.stringContaining('coredns')));
});

const takenUp = { phase: 'Running', startTime: ago(600) };
const mirror = { annotations: { 'kubernetes.io/config.mirror': 'f00' } };
const waiting = (reason) => ({ ...takenUp, containerStatuses: [{ state: { waiting: { reason } } }] });

test.each([
  ['a pod that its kubelet has not heard of', 0, {}, { phase: 'Pending' }],
  ['one that has yet to end', 0, { deletionTimestamp: ago(90) }, takenUp],
  ['a mirror that is not ready', 0, mirror, takenUp],
  ['a static pod that crashes', 1, mirror, waiting('CrashLoopBackOff')],
  ['one that cannot start', 1, mirror, waiting('RunContainerError')],
  ['a pod that is not ready', 1, {}, takenUp],
  ['one that has no node', 1, {}, { phase: 'Pending' }, {}],
])('while kubelets may back off, %s is %i faults', async (_, faults, metadata, status, spec = { nodeName: 'n' }) => {
  const pod = { metadata: { name: 'p', ...old, ...metadata }, spec, status };
  expect(await faultsWith(pod, 130)).toHaveLength(faults);
  expect(await faultsWith(pod, 200)).toHaveLength(1);
});
