import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { digestOf } from '../../src/base/digest.ts';
import { cacheFolder, fetched } from '../support/cache.ts';
import { newUser } from '../support/user.ts';

const kinds = 'clusterroles,clusterrolebindings,roles,rolebindings,priorityclasses,flowschemas,apiservices,sa';

describe.each(await fetched('1.29', '1.34'))("Kubernetes %s's own objects", (kubernetes) => {
  const user = newUser();
  user.env.SLIPWAY_CACHE = join(user.folder, 'cache');
  const kept = join(user.env.SLIPWAY_CACHE, `built-in/${kubernetes}.json`);
  mkdirSync(join(kept, '..'), { recursive: true });
  symlinkSync(join(cacheFolder, process.arch), join(user.env.SLIPWAY_CACHE, process.arch));

  async function objectsOfNewCluster() {
    const cluster = await user.create({ name: 'early', kubernetes });
    const { items } = await cluster.get(kinds, '--all-namespaces');
    await user.run(['delete', 'cluster', '--name', 'early']);
    return items;
  }
  const content = ({ kind, metadata: { name, namespace, labels }, aggregationRule, rules, subjects, spec }) => ({
    ...{ kind, name, namespace, labels, subjects, spec },
    rules: aggregationRule ?? rules,
  });

  test('are the same whether Kubernetes or the cache gave them, but for their identity', async () => {
    writeFileSync(kept, JSON.stringify({ format: 1, objects: {}, sha256: 'that of the objects that were here' }));
    const made = await objectsOfNewCluster();
    const file = JSON.parse(readFileSync(kept, 'utf8'));
    file.objects['/registry/clusterroles/cluster-admin'].metadata.annotations.from = 'the cache';
    writeFileSync(kept, JSON.stringify({ ...file, sha256: digestOf(JSON.stringify(file.objects)) }));

    const given = await objectsOfNewCluster();
    expect(given.find(({ metadata }) => metadata.name === 'cluster-admin').metadata.annotations.from).toBe('the cache');
    expect(given.map(content)).toEqual(made.map(content));
    const uids = new Set(made.map(({ metadata }) => metadata.uid));
    expect(given.filter(({ metadata }) => uids.has(metadata.uid))).toEqual([]);
  });
});
