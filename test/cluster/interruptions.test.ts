import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { interruptedLives } from '../support/interruptions/lives.ts';
import { newUser } from '../support/user.ts';

const user = newUser();
const lives = interruptedLives({ seed: 7, mostKillsInARow: 1 });

test('commands that are killed at random moments finish when they are run again, and lose nothing', async () => {
  await lives.abandoned();
  await lives.whole([['save'], ['renew']]);
  expect(lives.killer.total()).toBeGreaterThan(0);
});

test('a delete removes what was half written, also where no record is left', async () => {
  const { dir } = await user.json(['create', 'manifests']);
  for (const leftovers of [['cluster.json', 'metadata.json', 'manifests/slipway-coredns.yaml'], ['cluster.json'], []]) {
    mkdirSync(dir, { recursive: true });
    for (const name of leftovers) writeFileSync(join(dir, `${name}.0123abcd.tmp`), '{');
    await user.run(['delete', 'cluster']);
    expect(existsSync(dir), leftovers.join()).toBe(false);
  }
});

test("but not a file of the user's whose name ends alike", async () => {
  const { dir } = await user.json(['create', 'manifests', '--dir', join(user.folder, 'own')]);
  const files = ['notes', 'manifests/app.yaml'].map((name) => join(dir, `${name}.20261231.tmp`));
  for (const file of files) writeFileSync(file, 'mine');
  await user.run(['delete', 'cluster', '--dir', dir]);
  expect(files.filter((file) => existsSync(file))).toEqual(files);
});
