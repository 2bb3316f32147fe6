// A real Docker, which is frozen, or outlives slipway.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { expectError } from '../support/damage.ts';
import { sharedTestHost } from '../support/test-host.ts';
import { launcher, newUser } from '../support/user.ts';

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

/** Runs slipway with a `docker` that kills it once a command with these words is done. */
async function killAfter(words, args) {
  const bin = join(user.folder, 'bin');
  mkdirSync(bin, { recursive: true });
  const script = `#!/bin/sh\n/usr/bin/docker "$@" || exit\ncase "$*" in "${words} "*) kill -9 $PPID ;; esac\n`;
  writeFileSync(join(bin, 'docker'), script, { mode: 0o755 });
  const { code, stderr } = await user.attemptOnHost(['sh', '-c', 'PATH=$0:$PATH "$@"', bin, launcher, ...args]);
  expect(code, stderr).toBe(137);
}

const listed = (kind) => host.run(['docker', kind, 'ls', '--quiet']);

test('a create that is killed as soon as it has a network leaves none past a delete', async () => {
  const before = await listed('network');
  await killAfter('network create', ['create', 'cluster']);
  expect(await listed('network')).not.toBe(before);
  await user.run(['delete', 'cluster']);
  expect(await listed('network')).toBe(before);
});

test('a delete that is killed once the containers are gone still finds the disk of one that was made again', async () => {
  const before = await listed('volume');
  await user.run(['create', 'cluster']);
  await user.run(['reboot', 'node', '--all', '--no-checks']);
  await killAfter('rm', ['delete', 'cluster']);
  expect(await listed('volume')).not.toBe(before);
  await user.run(['delete', 'cluster']);
  expect(await listed('volume')).toBe(before);
});
