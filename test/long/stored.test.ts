import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { storedByRelease } from '../support/stored.ts';
import { newUser, run } from '../support/user.ts';

const select = ['--name', 'kept'];

for (const stored of storedByRelease) {
  const user = newUser();
  const home = user.env.SLIPWAY_HOME;
  const dir = join(home, 'clusters/kept');
  const kubectl = (...args) => user.run(['kubectl', ...select, '--', ...args]);
  const word = () => kubectl('get', 'configmap', 'kept', '-o', 'jsonpath={.data.word}');

  test(`the cluster of ${stored} comes back from its folder and its snapshots, with its keys`, async () => {
    await run(['mkdir', '-m', '700', home]);
    await run(['tar', '-xzf', join(stored, 'cluster.tar.gz'), '-C', home]);
    const authority = () => readFileSync(join(dir, 'assets/pki/ca.pem'), 'utf8');
    const before = authority();
    const { release } = JSON.parse(readFileSync(join(dir, 'cluster.json'), 'utf8'));
    await user.run(['fetch', '--kubernetes', release.version], {
      env: { SLIPWAY_OFFLINE: '', SLIPWAY_SOURCE: 'packages' },
    });

    await user.run(['snapshot', 'restore', 'kept', ...select]);
    expect(await word()).toBe('remembered');
    await kubectl('delete', 'configmap', 'kept');
    await user.run(['snapshot', 'restore', '--from', join(home, 'etcd.tar'), ...select]);
    expect(await word()).toBe('remembered');
    await user.run(['check', ...select]);
    expect(authority()).toBe(before);
  });
}
