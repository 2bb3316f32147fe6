import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { fetched } from '../support/cache.ts';
import { newUser } from '../support/user.ts';

await fetched('1.34');
const user = newUser();
const names = Array.from({ length: 8 }, (_, index) => `badday-${index}`);
const contexts = () => (parse(readFileSync(user.env.KUBECONFIG, 'utf8')).contexts ?? []).map(({ name }) => name);

test('eight creates at once each get a port and a context, and a ninth with a taken name is refused', async () => {
  const create = (name) => user.attempt(['create', 'cluster', '--name', name, '-o', 'json']);
  const results = await Promise.all([...names, names[0]].map(create));
  expect(results.filter(({ code }) => code !== 0).map(({ stderr }) => stderr)).toEqual([
    expect.stringMatching(/error \[cluster-(busy|exists)]/),
  ]);
  const servers = results.filter(({ code }) => code === 0).map(({ stdout }) => JSON.parse(stdout).server);
  expect(new Set(servers).size).toBe(8);
  expect(contexts().sort()).toEqual(names.map((name) => `slipway-${name}`));
});

test('eight deletes at once leave no cluster and no context', async () => {
  await Promise.all(names.map((name) => user.run(['delete', 'cluster', '--name', name])));
  expect([await user.json(['get', 'clusters']), contexts()]).toEqual([{ clusters: [] }, []]);
});
