import { afterAll, beforeAll, expect, test } from 'vitest';
import { lostControlPlanesSuite, snapshotTools } from '../cluster/suites/snapshots.ts';
import { startLab } from '../support/lab.ts';
import { newUser } from '../support/user.ts';

const lab = await startLab();
afterAll(lab.stop);
const user = newUser({ host: lab.operator });
const host = await lab.add('first', { host: 10 });
let cluster;
const { select, snapshot, restore, write, read } = snapshotTools(user, () => cluster);

beforeAll(async () => {
  await lab.operator.sh('echo "Host *\nCiphers aes128-gcm@openssh.com" >>/root/.ssh/config');
  cluster = await user.create({ name: 'given', provider: { ssh: {} }, controlPlane: { hosts: [host.address] } });
});

test("a restore on the user's hosts says what would be lost, and goes ahead only when told to", async () => {
  await Promise.all([write('edited', 'before'), write('removed', 'before')]);
  expect(await snapshot('save', 'first')).toMatchObject({ kind: 'etcd' });
  await Promise.all([write('edited', 'after'), write('added', 'after'), cluster.kubectl(['delete', 'cm/removed'])]);

  const { code, stderr } = await user.attempt(['snapshot', 'restore', 'first', ...select()]);
  expect(code, stderr).toBe(2);
  for (const line of [/made +configmaps\/default\/added/, /changed +\S+\/edited/, /deleted +\S+\/removed/])
    expect(stderr).toMatch(line);
  expect(await read('edited')).toBe('after');

  await restore('first');
  expect(await Promise.all(['edited', 'added', 'removed'].map(read))).toEqual(['before', '', 'before']);
});

lostControlPlanesSuite(
  user,
  () => cluster,
  async function reinstallHost() {
    await host.kill();
    await lab.add('second', { host: 10 });
    // The user's known hosts have the new key by now, which is not enough.
    const { code, stderr } = await user.attempt(['snapshot', 'restore', 'first', ...select(), '--yes']);
    expect([code, stderr]).toEqual([4, expect.stringContaining('has changed')]);
    await user.onHost(['rm', /remove (.*), and add/.exec(stderr)[1]]);
  },
);
