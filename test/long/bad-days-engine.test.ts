// A real Docker, which is frozen.
import { expect, test } from 'vitest';
import { expectError } from '../support/damage.ts';
import { sharedTestHost } from '../support/test-host.ts';
import { newUser } from '../support/user.ts';

const host = await sharedTestHost();
const user = newUser({ host, provider: 'docker' });
const signalEngine = (signal) => host.run(['systemctl', 'kill', '--kill-whom=main', `--signal=${signal}`, 'docker']);

async function whileFrozen(work) {
  await signalEngine('STOP');
  try {
    return await work();
  } finally {
    await signalEngine('CONT');
  }
}

test('a create under which Docker freezes names it, and is finished by running again', {
  timeout: 600_000,
}, async () => {
  const create = user.start(['create', 'cluster', '--progress=plain']);
  await expect.poll(() => create.result.stderr, { timeout: 240_000, interval: 50 }).toMatch('• Install slipway-');
  expectError(await whileFrozen(() => create.ended), 'engine-unreachable', 'docker');
  await user.run(['create', 'cluster']);
  expect(await user.json(['check'])).toMatchObject({ passed: true });
});

test('so do the commands on a cluster that exists, and a delete then leaves nothing', async () => {
  const lines = ['status', 'load image app:dev', 'delete cluster'];
  const results = await whileFrozen(() => Promise.all(lines.map((line) => user.attempt(line.split(' ')))));
  for (const result of results) expectError(result, 'engine-unreachable', 'docker');
  await user.run(['delete', 'cluster']);
  expect(await host.run(['docker', 'ps', '--all', '--quiet'])).toBe('');
});
